"""What a run changed and kept, and how long it took."""

from dataclasses import dataclass, field

from .asset.clips import tinted_materials
from .asset.document import Document
from .asset.materials import metalness, slot_of
from .geometry.atlas import Page
from .geometry.surface import Surface, why_unpainted


@dataclass
class Report:
    changed: list[str]
    kept: list[str]
    notes: list[str]
    seconds: dict[str, float] = field(default_factory=dict)
    """By stage."""
    files: list[str] = field(default_factory=list)
    """Written so far."""

    def __str__(self) -> str:
        stages = ", ".join(f"{stage} {seconds:.1f}" for stage, seconds in self.seconds.items())
        files = self.files if len(self.files) <= 6 else [*self.files[:5], f"{len(self.files) - 5} more"]
        lines = [("Wrote", ", ".join(files))] if files else []
        lines += [("Changed", "; ".join(self.changed)), ("Kept", ", ".join(self.kept))]
        lines += [("Note", note) for note in self.notes]
        lines.append(("Time", f"{sum(self.seconds.values()):.1f} s ({stages})"))
        return "\n".join(f"{label:<8}{text}" for label, text in lines)


def describe(document: Document, surface: Surface, pages: list[Page]) -> Report:
    """`document` is the asset as it came, not the painted copy."""
    primitives = [piece.primitive for page in pages for piece in page.pieces]
    materials = [primitive.material for primitive in primitives]
    sizes = " and ".join(f"{size}²" for size in sorted({page.size for page in pages}, reverse=True))
    changed = [f"base colour, normal, roughness and occlusion, in {_count(len(pages), 'texture set')} of {sizes}"]
    for page in pages:
        if page.why_new:
            moved = any("TEXCOORD_0" in piece.primitive.json["attributes"] for piece in page.pieces)
            why = " or ".join(page.why_new)
            changed.append(
                f"a new UV atlas for {_count(len(page.pieces), 'primitive')}, whose UVs were {why}"
                + " (the old ones are now the last UV set)" * moved
            )
    if any("COLOR_0" in primitive.json["attributes"] for primitive in primitives):
        changed.append("vertex colours went into the paint and are now white")
    if tinted_materials(document) & {primitive.json.get("material") for primitive in primitives}:
        changed.append("clips that changed a base colour would tint the paint, so they now change only its alpha")
    counts = {
        "triangle": sum(len(primitive.faces) for primitive in primitives),
        **{kind: len(document.all(f"{kind}s")) for kind in ("node", "material", "skin", "animation", "camera")},
        "morph target": sum(len(primitive.get("targets", [])) for primitive in document.primitives()),
    }
    present = {
        "UVs": not all(page.why_new for page in pages),
        "points and lines": any(primitive.get("mode", 4) < 4 for primitive in document.primitives()),
        "metalness": any(map(metalness, materials)),
        "normal maps (under the strokes)": any(slot_of(material, "normal") for material in materials),
        "emission": any(any(material.get("emissiveFactor", [])) for material in materials),
        "alpha": any(material.get("alphaMode", "OPAQUE") != "OPAQUE" for material in materials),
    }
    kept = [_count(count, kind) for kind, count in counts.items() if count]
    kept += [name for name, there in present.items() if there]
    kept += sorted({name for material in materials for name in material.get("extensions", {})})
    return Report(changed, kept, [*document.notes, *_unreadable(surface)])


def _count(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def _unreadable(surface: Surface) -> list[str]:
    notes = []
    for piece in surface.pieces:
        material = piece.primitive.material
        slot = slot_of(material, "baseColor")
        subject = f"The colour map of {material.get('name', 'a material')!r}"
        if why := why_unpainted(piece.primitive, surface.textures):
            notes.append(f"{subject} {why}; it was left unpainted.")
        elif slot is not None and surface.textures.read(slot) is None:
            notes.append(f"{subject} cannot be decoded here; it was painted from its shape alone.")
    return list(dict.fromkeys(notes))
