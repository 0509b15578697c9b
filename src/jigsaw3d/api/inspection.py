"""What an asset holds, and what painting would do to its UVs."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from ..asset.document import Document
from ..asset.glossiness import forget_glossiness
from ..asset.links import texture_slots
from ..asset.names import name_of
from ..asset.scene import Primitive, placements
from ..core.files import PathLike
from ..core.progress import Stopwatch
from ..core.threads import running
from ..geometry.surface import Surface, why_unpainted
from ..geometry.uv.density import old_texels
from ..layout.colour_selection import main_colours
from ..options import Options
from .forecast import Forecast, forecast_of
from .loaded_asset import LoadedAsset
from .texel_facts import TexelFacts, density_of, density_text, texel_facts

_MAX_INDENT = 20


@dataclass(frozen=True)
class NodeFacts:
    name: str
    depth: int
    """Nodes are listed depth first, so a node's parent is the last one before it that is less deep."""
    mesh: str | None


@dataclass(frozen=True)
class PrimitiveFacts:
    mesh: str
    material: str | None
    triangles: int
    placements: int
    """How many times the default scene shows it."""
    uvs: str
    """What painting does: "kept", "tiled" (kept, with the texture restyled in place), "new", or "unpainted"."""
    why: str
    """What is wrong with the UVs, or why it stays unpainted."""
    density_before: float | None
    """Texels of the colour texture per unit, as the median by area."""
    density_after: float | None
    """With the default options. For a new atlas it is an estimate."""


@dataclass(frozen=True)
class MaterialFacts:
    name: str
    triangles: int
    maps: list[str]
    alpha: str


@dataclass(frozen=True)
class ColourFacts:
    colour: str
    """As '#rrggbb', for `pins` and `lock`."""
    share: float
    """Of the visible area, with its shades."""


@dataclass(frozen=True)
class Inspection:
    file: str
    size: list[float]
    """The sides of the default scene's bounding box, along X, Y and Z, in the asset's units."""
    triangles: int
    """As stored: a mesh that is placed many times counts once."""
    nodes: list[NodeFacts]
    primitives: list[PrimitiveFacts]
    materials: list[MaterialFacts]
    colours: list[ColourFacts]
    texels: TexelFacts
    """Now, and as estimated for the default options."""
    joints: int
    morph_targets: int
    clips: list[str]
    names: list[str]
    """What `parts` and `lock` can match."""
    notes: list[str]

    def lines(self) -> list[str]:
        """The report as lines of text. Names in them are not escaped."""
        rig = [f"{what}: {n}" for what, n in (("joints", self.joints), ("morph targets", self.morph_targets)) if n]
        sections = {
            "File": [self.file],
            "Size": [" x ".join(f"{side:.4g}" for side in self.size) + f", {self.triangles:,} triangles"],
            "Nodes": list(map(_node_line, self.nodes)),
            "Meshes": list(map(_primitive_line, self.primitives)),
            "Materials": list(map(_material_line, self.materials)),
            "Colours": [
                ", ".join(f"{fact.colour} {fact.share:.0%}" for fact in self.colours),
                "(for --pin and --lock)",
            ],
            "Texels": [str(self.texels), "(after: an estimate for the default --size)"],
            "Rig": [", ".join(rig) or "none"],
            "Clips": [", ".join(self.clips) or "none"],
            "Names": [", ".join(map(repr, self.names)), "(for --part and --lock; a node includes all under it)"],
            "Notes": self.notes,
        }
        return [f"{'' if k else label:<11}{row}" for label, rows in sections.items() for k, row in enumerate(rows)]

    def __str__(self) -> str:
        return "\n".join(self.lines())


def inspect(asset: PathLike, *, allow_folder: PathLike | None = None, encoding: str | None = None) -> Inspection:
    """Describe an asset without unwrapping or painting it. An FBX or USD file is read at rest, and `notes` says so."""
    options = Options(static=True, allow_folder=allow_folder, encoding=encoding)  # type: ignore[arg-type]
    with running(Stopwatch()):
        loaded = LoadedAsset(Path(asset), options)
        document, surface = loaded.document, loaded.surface
        primitives = list(dict.fromkeys(piece.primitive for piece in surface.pieces))
        forecast = forecast_of(loaded, options)
        facts = _primitives(document, surface, primitives, forecast)
        colours = [ColourFacts(*own) for own in main_colours(surface)] if surface.painted_area > 0 else []
    forget_glossiness(document)  # or its maps would be listed twice
    return Inspection(
        file=str(asset),
        size=[float(f"{float(side) * surface.world_size:.6g}") for side in surface.box],
        triangles=sum(fact.triangles for fact in facts),
        nodes=_nodes(document),
        primitives=facts,
        materials=_materials(document, primitives),
        colours=colours,
        texels=texel_facts(surface, forecast.texels, forecast.memory),
        joints=len({joint for skin in document.all("skins") for joint in skin["joints"]}),
        morph_targets=sum(len(mesh["primitives"][0].get("targets", [])) for mesh in document.all("meshes")),
        clips=[str(clip.get("name") or f"clip{k}") for k, clip in enumerate(document.all("animations"))],
        names=loaded.all_names(),
        notes=list(document.notes),
    )


def _nodes(document: Document) -> list[NodeFacts]:
    nodes, facts = document.all("nodes"), []
    stack = [(k, 0) for k in reversed(document.roots())]
    while stack:
        k, depth = stack.pop()
        mesh = name_of(document, "meshes", nodes[k]["mesh"]) if "mesh" in nodes[k] else None
        facts.append(NodeFacts(name_of(document, "nodes", k), depth, mesh))
        stack += [(child, depth + 1) for child in reversed(nodes[k].get("children", []))]
    return facts


def _primitives(
    document: Document, surface: Surface, primitives: list[Primitive], forecast: Forecast
) -> list[PrimitiveFacts]:
    first = {piece.primitive: piece for piece in reversed(surface.pieces)}
    shown = Counter(placement.mesh for placement in placements(document) if placement.shown)
    return [
        PrimitiveFacts(
            name_of(document, "meshes", primitive.mesh),
            name_of(document, "materials", primitive.json["material"]) if "material" in primitive.json else None,
            len(primitive.faces),
            shown[primitive.mesh],
            *(forecast.uvs.get(primitive) or ("unpainted", why_unpainted(first[primitive], surface.textures))),
            density_of(surface, old_texels(surface), first[primitive].faces),
            density_of(surface, forecast.texels, first[primitive].faces),
        )
        for primitive in primitives
    ]


def _materials(document: Document, primitives: list[Primitive]) -> list[MaterialFacts]:
    triangles: Counter[int | None] = Counter()
    for primitive in primitives:
        triangles[primitive.json.get("material")] += len(primitive.faces)
    return [
        MaterialFacts(
            name_of(document, "materials", k),
            triangles[k],
            [key.removesuffix("Texture") for key, _ in texture_slots(material)],
            material.get("alphaMode", "OPAQUE").lower(),
        )
        for k, material in enumerate(document.all("materials"))
    ]


def _node_line(fact: NodeFacts) -> str:
    mesh = "" if fact.mesh is None else f"  [{fact.mesh}]"
    return "  " * min(fact.depth, _MAX_INDENT) + fact.name + mesh


def _primitive_line(fact: PrimitiveFacts) -> str:
    uvs = {
        "kept": "UVs kept",
        "tiled": "UVs kept, and its tiling texture restyled in place",
        "new": "new atlas, as its UVs are ",
        "unpainted": "not painted, as it ",
    }
    material = "" if fact.material is None else f" ({fact.material})"
    placed = "" if fact.placements == 1 else f", shown {fact.placements:,} times"
    density = f"; texels per unit: {density_text(fact.density_before)} to {density_text(fact.density_after)}"
    density = "" if fact.density_after is None else density
    return f"{fact.mesh}{material}: {fact.triangles:,} triangles{placed}; {uvs[fact.uvs]}{fact.why}{density}"


def _material_line(fact: MaterialFacts) -> str:
    maps = f"maps: {', '.join(fact.maps)}" if fact.maps else "no maps"
    alpha = "" if fact.alpha == "opaque" else f"; alpha {fact.alpha}"
    return f"{fact.name}: {fact.triangles:,} triangles; {maps}{alpha}"
