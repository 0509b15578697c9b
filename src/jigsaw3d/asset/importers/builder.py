"""Turns what an importer read into a glTF document's nodes, meshes and materials."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path, PureWindowsPath

import numpy as np

from ...core.arrays import Array, f32, length, unit
from ...core.files import IMAGE_SUFFIXES, read_file
from ...core.limits import check_faces, check_objects
from ...errors import Jigsaw3DError
from ...image.decoding import mime_type
from ..document import Document, Json
from ..encodings import GIVE_ENCODING, is_legacy, readable
from ..scene import world_matrices
from ..side_files import SideFiles
from . import udim
from .hidden import HIDDEN, move_hidden_objects
from .materials import Map, Material, MaterialWriter, Tile
from .optics import LIGHTS, Optic, attach, pose_of
from .origins import recentred, restore_origins
from .polygons import Indexed, Polygons, distinct, starts
from .triangulate import triangulate

_MODES = {1: 0, 2: 1, 3: 4}  # corners in a point, a line and a triangle -> glTF's mode
_OPTIC = "optic"
"""The key under which a node holds its camera or light until the hierarchy is complete."""

Embedded = Mapping[str, Callable[[], bytes]]
"""What reads each file inside the asset, by name."""


class HasMotion(Jigsaw3DError):
    """The file has a rig, blend shapes or animation. The message says which, up to its first comma."""


class Builder:
    def __init__(self, side_files: SideFiles, *, static: bool) -> None:
        self.path, self.side_files = side_files.asset, side_files
        self.document = Document()
        self.note = self.document.note
        self.read_file = functools.cache(read_file)
        self._static = static
        self._materials = MaterialWriter(self.document)
        self._tiles = udim.TileSplitter(self.document)
        self.origins: dict[int, Array] = {}
        """By mesh, the point that its positions are relative to, unless that is zero."""
        self._roots: list[int] = []
        self._faces = 0
        self._lost_faces = 0

    def drop_motion(self, *, rig: bool, blend_shapes: bool, animation: bool) -> None:
        """Refuse a file with any of these, unless the import is static."""
        found = " and ".join(compress(("a rig", "blend shapes", "animation"), (rig, blend_shapes, animation)))
        if found and not self._static:
            raise HasMotion(
                f"has {found}, which cannot be carried over from this format; "
                "export it as glTF to keep everything, or pass --static to paint it at rest"
            )
        if found:
            self.note(f"dropped {found}; the asset is at rest")

    def record(self, name: str, owner: Path) -> dict[Tile, str]:
        """Add the files that `owner` means by a name to the sources, read or not. Returns its UDIM tiles, if any."""
        self.side_files.record(owner, name)
        if not udim.may_be_tiled(name):
            return {}
        found = udim.find_tiles(name, self.side_files.siblings(owner, name), self.side_files.encoding)
        tiles = {tile: udim.sibling(name, short) for tile, short in found.items()}
        return {tile: path for tile, path in tiles.items() if self.side_files.record(owner, path)}

    def image(self, name: str, owner: Path, embedded: Embedded | None = None) -> Map | None:
        """The texture or UDIM set that `owner` calls `name`. A note tells if it is of no use."""
        embedded = embedded or {}
        names = self.record(name, owner) | (udim.find_tiles(name, embedded) if udim.may_be_tiled(name) else {})
        tiles = {tile: functools.partial(self._image, own, owner, embedded) for tile, own in names.items()}
        if tiles and udim.has_token(name):
            return Map(PureWindowsPath(name).name, b"", tiles=tiles)
        image = self._image(name, owner, embedded)
        return replace(image, tiles=tiles) if image and len(tiles) > 1 else image

    def _image(self, name: str, owner: Path, embedded: Embedded) -> Map | None:
        short = PureWindowsPath(name).name
        if name in embedded:
            read = embedded[name]
        elif path := self.side_files.find(owner, name, IMAGE_SUFFIXES):
            read = functools.partial(self.read_file, path)
            short = path.name if is_legacy(short) else short
        else:
            self.note(f"texture {short} {self.side_files.why_unread(owner, name, IMAGE_SUFFIXES)} to have it read")
            return None
        try:
            mime_type(data := read(), short)
        except Jigsaw3DError as error:
            self.note(f"a texture is left out: {error}")
            return None
        return Map(short, data)

    def add_node(
        self, name: str, parent: int | None = None, matrix: Array | None = None, mesh: int | None = None
    ) -> int:
        """`matrix` is (4, 4) and acts on column vectors."""
        node: Json = {"name": name} if mesh is None else {"name": name, "mesh": mesh}
        index = self.document.add("nodes", node)
        check_objects(index + 1)
        siblings = self._roots if parent is None else self.document.all("nodes")[parent].setdefault("children", [])
        siblings.append(index)
        return index if matrix is None else self._place(index, matrix)

    def _place(self, index: int, matrix: Array) -> int:
        """Give a node its transform. Returns the node that has the whole of it, which may be a new one below."""
        node = self.document.all("nodes")[index]
        name = node["name"]
        if np.array_equal(matrix, np.eye(4)):
            return index
        if not np.isfinite(f32(matrix)).all():
            raise Jigsaw3DError(f"the transform of {name} is not a finite number; correct it and export again")
        matrix = np.vstack([matrix[:3], [0, 0, 0, 1]])
        axes = unit(matrix[:3, :3].T)
        if np.abs(axes @ axes.T - np.eye(3)).max() < 1e-5:
            node["matrix"] = matrix.T.ravel().tolist()
            return index
        # A glTF node cannot shear or flatten by matrix, but a scale between two rotations does the same.
        outer, scale, inner = np.linalg.svd(matrix[:3, :3])
        matrix[:3, :3], rotation = outer, np.eye(4)
        rotation[:3, :3] = inner
        if not np.array_equal(matrix, np.eye(4)):
            node["matrix"] = matrix.T.ravel().tolist()
        scaled = self.add_node(f"{name} scale", index)
        self.document.all("nodes")[scaled]["scale"] = scale.tolist()
        return self.add_node(f"{name} shape", scaled, rotation, node.pop("mesh", None))

    def hide(self, node: int) -> None:
        """Keep the node's own mesh or light out of the default scene."""
        self.document.all("nodes")[node][HIDDEN] = True

    def add_optic(self, node: int, optic: Optic) -> None:
        self.document.all("nodes")[node][_OPTIC] = optic

    def copy_children(self, source: int, target: int) -> None:
        """Copy the subtree under one node to another."""
        nodes = self.document.all("nodes")
        for child in nodes[source].get("children", []):
            copy = self.add_node(nodes[child]["name"], target)
            nodes[copy] |= {key: value for key, value in nodes[child].items() if key != "children"}
            self.copy_children(child, copy)

    def add_objects(self, polygons: Polygons, materials: Sequence[Material], names: Sequence[str]) -> None:
        """A node and a mesh for each object, for formats that have no hierarchy."""
        for name, mesh in zip(names, self.add_meshes(polygons, materials, names), strict=True):
            if mesh is not None:
                self.add_node(name, mesh=mesh)

    def add_meshes(
        self, polygons: Polygons, materials: Sequence[Material], names: Sequence[str], into: int | None = None
    ) -> list[int | None]:
        """The mesh of each object in `names`, if it has any polygons, or else `into`. Each material is a primitive."""
        meshes = [into] * len(names)
        if not len(polygons.corners):
            return meshes
        self._faces += int(np.maximum(polygons.sizes - 2, 0).sum())
        check_faces(self._faces)
        self.document.had_quads |= bool(polygons.sizes.max() > 3)
        _check_indices(polygons)
        polygons, origins = recentred(polygons, len(names))
        finite = np.asarray(np.isfinite(f32(polygons.positions)).all(axis=1))
        if not finite.all():
            polygons.positions = np.where(finite[:, None], polygons.positions, 0)
        zeros = np.zeros(len(polygons.sizes), np.int32)
        objects = zeros if polygons.objects is None else polygons.objects
        slots = zeros if polygons.materials is None else polygons.materials
        for size in (3, 2, 1):
            if size == 3:
                corners, owners = triangulate(polygons)
            else:
                owners = np.flatnonzero(polygons.sizes == size)
                corners = starts(polygons.sizes)[owners, None] + np.arange(size)
            if not finite.all():
                kept = finite[polygons.corners[corners]].all(axis=1)
                corners, owners, self._lost_faces = corners[kept], owners[kept], self._lost_faces + int((~kept).sum())
            if not len(owners):
                continue
            attributes = _attributes(polygons, corners.ravel())
            if size == 3:
                attributes["NORMAL"] = self._normals(polygons, corners, owners)
            parts = distinct(objects[owners], slots[owners])[1]
            for rows in np.split(np.argsort(parts, kind="stable"), np.cumsum(np.bincount(parts))[:-1]):
                place, whole = objects[owners[rows[0]]], materials[slots[owners[rows[0]]]]
                mesh = meshes[place]
                if mesh is None:
                    mesh = meshes[place] = self.document.add("meshes", {"name": names[place], "primitives": []})
                if origins[place].any():
                    self.origins[mesh] = origins[place]
                for group, material in self._tiles.split(whole, polygons.uvs, corners[rows]):
                    chosen = (rows[group, None] * size + np.arange(size)).ravel()
                    own = {name: Indexed(values, at[chosen]) for name, (values, at) in attributes.items()}
                    self.document.all("meshes")[mesh]["primitives"].append(self._primitive(own, material, _MODES[size]))
        return meshes

    def finish(self) -> Document:
        document = self.document
        if not any(primitive["mode"] == 4 for primitive in document.primitives()):
            if self._lost_faces:
                raise Jigsaw3DError("every face has a position that is not a finite number; export it again")
            raise Jigsaw3DError("has no triangles to paint; points and curves must be turned into a mesh first")
        if self._lost_faces:
            self.note(f"faces with a position that is not a finite number are left out ({self._lost_faces:,})")
        document.json["scene"] = document.add("scenes", {"name": self.path.stem, "nodes": self._roots})
        self._place_optics()
        restore_origins(document.all("nodes"), self.origins)
        move_hidden_objects(document)
        self._make_names_readable()
        document.sources = self.side_files.sources
        return document

    def _place_optics(self) -> None:
        """Each goes on its own node, or on a new child if that node must stay as it is."""
        nodes = self.document.all("nodes")
        optics = {index: node.pop(_OPTIC) for index, node in enumerate(nodes) if _OPTIC in node}
        world = world_matrices(self.document) if optics else {}
        for index, optic in optics.items():
            node = nodes[index]
            if optic.json is None or (pose := pose_of(optic, world, index)) is None:
                self.note(f"the camera or light {node['name']} is left out, as its settings or scale are not valid")
                continue
            correction = np.linalg.solve(world[index], pose)
            if node.keys() & {"children", "mesh"}:
                holder = self.add_node(f"{node['name']} {'camera' if optic.is_camera else 'light'}", index, correction)
            else:
                holder = self._place(index, np.reshape(node.pop("matrix", np.eye(4)), (4, 4)).T @ correction)
            attach(self.document, nodes[holder], optic)
            if node.get(HIDDEN):
                self.hide(holder)

    def _make_names_readable(self) -> None:
        document, encoding = self.document, self.side_files.encoding
        parts = [item for kind in ("nodes", "meshes", "materials") for item in document.all(kind)]
        if not encoding and any(is_legacy(part["name"]) for part in parts):
            self.note(f"the file is not UTF-8, so some letters of its names are written as bytes; {GIVE_ENCODING}")
        lights = document.json.get("extensions", {}).get(LIGHTS, {}).get("lights", [])
        for item in (*parts, *document.all("scenes"), *document.all("images"), *document.all("cameras"), *lights):
            item["name"] = readable(item["name"], encoding)
        document.notes = [readable(note, encoding) for note in document.notes]

    def _normals(self, polygons: Polygons, corners: Array, owners: Array) -> Indexed:
        """The file's own normals, and ours wherever it has none that are usable."""
        values, at = np.zeros((0, 3)), np.full(corners.size, -1)
        if polygons.normals is not None:
            values, at = polygons.normals.values.astype(np.float64), polygons.normals.at[corners.ravel()]
            usable = np.isfinite(values).all(axis=1) & (length(values) > 1e-12)
            values, at = unit(values), np.where(np.append(usable, False)[at], at, -1)
            if at.min() >= 0:
                return Indexed(values, at)
            if not usable.all():
                self.note("some normals were zero or not numbers, and were worked out from the shape")
        from .normals import corner_normals  # SciPy is slow to load

        smoothing = np.full(len(owners), -1) if polygons.smoothing is None else polygons.smoothing[owners]
        ours = corner_normals(polygons.positions, polygons.corners[corners], owners, smoothing)
        return Indexed(np.vstack([values, ours.values]), np.where(at < 0, ours.at + len(values), at))

    def _primitive(self, attributes: dict[str, Indexed], material: Material, mode: int) -> Json:
        attributes = {name: attribute for name, attribute in attributes.items() if attribute.at.max() >= 0}
        vertices, indices = distinct(*(attribute.at for attribute in attributes.values()))
        accessors, translucent = {}, False
        for name, (values, at) in attributes.items():
            rows = f32(values[at[vertices]])
            rows[at[vertices] < 0] = default = 1 if name == "COLOR_0" else 0
            if not (finite := np.isfinite(rows)).all():
                self.note("UVs that are not finite numbers are read as zero, and such vertex colours as white")
                rows[~finite] = default
            if name.startswith("TEXCOORD"):
                rows[:, 1] = 1 - rows[:, 1]
            elif name == "COLOR_0":
                rows = rows.clip(0, 1)
                translucent = bool((rows[:, 3:] < 1).any())
                rows = rows if translucent else rows[:, :3]
            accessors[name] = self.document.add_attribute(rows, bounds=name == "POSITION")
        uv_sets = sum(name.startswith("TEXCOORD") for name in attributes)
        return {
            "attributes": accessors,
            "indices": self.document.add_indices(indices),
            "material": self._materials.index(material, uv_sets, translucent=translucent),
            "mode": mode,
        }


def _attributes(polygons: Polygons, corners: Array) -> dict[str, Indexed]:
    named = {"POSITION": Indexed(polygons.positions, polygons.corners)}
    named |= {f"TEXCOORD_{number}": uvs for number, uvs in enumerate(polygons.uvs)}
    named |= {"COLOR_0": polygons.colours} if polygons.colours else {}
    return {name: Indexed(values, at[corners]) for name, (values, at) in named.items()}


def _check_indices(polygons: Polygons) -> None:
    lists = [("vertex", 0, Indexed(polygons.positions, polygons.corners))]
    lists += [("normal", -1, polygons.normals)] if polygons.normals else []
    lists += [("colour", -1, polygons.colours)] if polygons.colours else []
    for what, lowest, (values, at) in lists + [("UV", -1, uvs) for uvs in polygons.uvs]:
        if at.min() < lowest or at.max() >= len(values):
            raise Jigsaw3DError(f"a face has a {what} index out of range (there are {len(values):,}); export it again")
