"""An asset's triangles in the working frame: a read-only view that never changes the file's own data."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from itertools import accumulate
from typing import NamedTuple, TypeVar

import numpy as np

from ..asset.document import Document
from ..asset.materials import MAX_DECODED_PIXELS, Textures, alpha_cutoff, slot_of
from ..asset.outlines import OUTLINE, is_outline
from ..asset.scene import Placement, Primitive, at_rest, placements, primitives_of
from ..asset.visibility import NodeVisibility, is_invisible, node_visibility
from ..core.arrays import Array, at_corners, cross_product, f32, i32, length, unit
from ..core.compiled import kernel
from ..core.limits import MAX_FACES
from ..core.memo import Memo
from ..core.vectors import corners, inner, interpolate, normalized, put, row
from ..errors import Jigsaw3DError

T = TypeVar("T")

TO_Y_UP = {
    "y": [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
    "-y": [[-1, 0, 0], [0, -1, 0], [0, 0, 1]],
    "z": [[1, 0, 0], [0, 0, 1], [0, -1, 0]],
    "-z": [[1, 0, 0], [0, 0, -1], [0, 1, 0]],
    "x": [[0, -1, 0], [1, 0, 0], [0, 0, 1]],
    "-x": [[0, 1, 0], [-1, 0, 0], [0, 0, 1]],
}
"""By the name of an up axis, the rotation that turns it to +Y."""
_MAX_INSTANCES = 20_000
_MAX_RECENT = 16
_MOVES = "is moved by an animation"


class Points(NamedTuple):
    """Points on a Surface."""

    face: Array  # (N,)
    weights: Array  # (N, 3) barycentric
    footprint: Array  # (N,) the width of surface that each represents, for texture filtering
    position: Array  # (N, 3)
    normal: Array  # (N, 3)

    def take(self, which: Array | slice) -> "Points":
        return Points(*(values[which] for values in self))


@dataclass(frozen=True, eq=False)
class Piece:
    """One instance of one primitive, and its ranges of faces and vertices in the Surface."""

    primitive: Primitive
    placement: int
    faces: slice
    vertices: slice
    mirrored: bool
    shown: bool
    """Whether a viewer draws it: in the default scene, and at the finest level of detail."""
    painted: bool
    """An instanced mesh is painted once. Its other instances only occlude, and appear in renders."""
    in_scene: bool
    visibility: NodeVisibility


@dataclass(frozen=True, eq=False)
class Surface:
    """Y is up, the default scene's bounding box is centred on the origin, and its longest side is 1."""

    positions: Array  # (V, 3)
    normals: Array  # (V, 3); zero where shading is faceted
    faces: Array  # (F, 3)
    pieces: list[Piece]
    textures: Textures
    world_centre: Array  # (3,)
    world_size: float
    """The longest side, in the file's units."""
    analyses: Memo = field(default_factory=Memo, repr=False)
    whole: "Surface | None" = field(default=None, repr=False)
    """The Surface that `only` made this one from."""

    @classmethod
    def of(
        cls, document: Document, up: str = "y", max_pixels: float = MAX_DECODED_PIXELS, *, moving: bool = False
    ) -> "Surface":
        """The document at rest, with axis `up` turned to +Y.

        Its textures are decoded to at most `max_pixels` in all. Pieces whose colour map moves are painted only if
        `moving`, and must then be kept off every atlas.
        """
        nodes = node_visibility(document)
        with np.errstate(all="ignore"):  # `at_rest` raises on overflow
            placed = _choose_placements(document, nodes)
            posed = [at_rest(primitive, placement) for primitive, placement, _, _ in placed]
        textures = Textures(document, max_pixels)
        visibility = _visibility(document, [item[:2] for item in placed], nodes)
        face_ends = [0, *accumulate(len(item[0].faces) for item in placed)]
        vertex_ends = [0, *accumulate(len(item[0].positions) for item in placed)]
        allowed = ("", _MOVES) if moving else ("",)
        any_shown = any(item[1].shown for item in placed)
        pieces = [
            Piece(
                primitive,
                number,
                slice(face_ends[k], face_ends[k + 1]),
                slice(vertex_ends[k], vertex_ends[k + 1]),
                mirrored=posed[k][2],
                shown=(placement.shown or not any_shown) and not visibility[k].hidden,
                painted=first and not visibility[k].hidden and _unpaintable_map(primitive, textures) in allowed,
                in_scene=placement.shown or not any_shown,
                visibility=visibility[k],
            )
            for k, (primitive, placement, number, first) in enumerate(placed)
        ]
        pieces = _without_coarser_levels(pieces, [world for world, _, _ in posed])
        rotation = f32(TO_Y_UP[up])
        positions, centre, size = _to_working_frame(pieces, [world for world, _, _ in posed])
        normals = np.concatenate([np.zeros(world.shape) if normals is None else normals for world, normals, _ in posed])
        faces = np.concatenate([piece.primitive.faces + piece.vertices.start for piece in pieces])
        surface = cls(
            f32(positions @ rotation.T), f32(normals @ rotation.T), i32(faces), pieces, textures, centre, size
        )
        if not surface.areas.sum() > 1e-12:
            raise Jigsaw3DError("has no triangles with any area")
        return surface

    def only(self, painted: Iterable[bool]) -> "Surface":
        """The same surface with only these pieces painted. The rest still occlude."""
        pieces = [replace(piece, painted=flag) for piece, flag in zip(self.pieces, painted, strict=True)]
        return replace(self, pieces=pieces, analyses=Memo(), whole=self.whole or self)

    @cached_property
    def _edge_cross_products(self) -> Array:  # (F, 3)
        a, b, c = at_corners(self.positions, self.faces).swapaxes(0, 1)
        return (
            cross_product(b - a, c - a) * self.per_face([-1 if piece.mirrored else 1 for piece in self.pieces])[:, None]
        )

    @cached_property
    def areas(self) -> Array:  # (F,)
        return f32(length(self._edge_cross_products) / 2)

    @cached_property
    def face_normals(self) -> Array:  # (F, 3)
        return f32(np.where(self.areas[:, None] > 0, unit(self._edge_cross_products), [0, 1, 0]))

    @cached_property
    def piece_of(self) -> Array:  # (F,)
        counts = [len(piece.primitive.faces) for piece in self.pieces]
        return np.repeat(np.arange(len(self.pieces), dtype=np.int32), counts)

    @cached_property
    def painted(self) -> Array:  # (F,) bool
        return self.per_face([piece.painted for piece in self.pieces])

    @cached_property
    def shown(self) -> Array:  # (F,) bool
        return self.per_face([piece.shown for piece in self.pieces])

    @cached_property
    def painted_area(self) -> float:
        return float(self.areas[self.painted].sum(dtype=float))

    @cached_property
    def shown_positions(self) -> Array:  # (M, 3)
        return _used_positions(self.positions, self.faces[self.shown])

    @property
    def box(self) -> Array:  # (3,) its sides
        in_scene = self.per_face([piece.in_scene for piece in self.pieces])
        return np.ptp(_used_positions(self.positions, self.faces[in_scene]), axis=0)

    def per_face(self, per_piece: list) -> Array:  # (F, ...)
        return np.asarray(per_piece)[self.piece_of]

    def points(self, face: Array, weights: Array, footprint: Array | float) -> Points:  # (N,), (N, 3), (N,)
        face, weights = i32(face), f32(weights)
        position, normal = np.empty_like(weights), np.empty_like(weights)
        _interpolate_points(
            self.positions, self.normals, self.face_normals, self.faces, face, weights, position, normal
        )
        return Points(face, weights, f32(np.broadcast_to(footprint, face.shape)), position, normal)


def per_surface(analyse: Callable[[Surface], T]) -> Callable[[Surface], T]:
    """Cache an analysis on its Surface, so that all stages share it and it is freed with the Surface."""

    @wraps(analyse)
    def cached(surface: Surface) -> T:
        return surface.analyses.get(analyse, lambda: analyse(surface))

    return cached


def per_asset(analyse: Callable[[Surface], T]) -> Callable[[Surface], T]:
    """`per_surface`, for an analysis that does not depend on what is painted: all parts and locks share it."""
    cached = per_surface(analyse)
    return wraps(analyse)(lambda surface: cached(surface.whole or surface))


@per_asset
def recent_results(surface: Surface) -> Memo:
    """For results that also depend on a picture or on options, so that painting again redoes only what changed."""
    return Memo(_MAX_RECENT)


def _used_positions(positions: Array, faces: Array) -> Array:  # (V, 3), (F, 3) -> (M, 3)
    return positions[np.bincount(faces.ravel()).nonzero()]


@kernel
def _interpolate_points(
    positions: Array,
    normals: Array,
    face_normals: Array,
    faces: Array,
    face: Array,
    weights: Array,
    position: Array,
    normal: Array,
) -> None:
    for i in range(len(face)):
        if i == 0 or face[i] != face[i - 1]:
            own_positions, own_normals = corners(positions, faces, face[i]), corners(normals, faces, face[i])
        put(position, i, interpolate(own_positions, row(weights, i)))
        n = interpolate(own_normals, row(weights, i))
        put(normal, i, normalized(n) if inner(n, n) > 1e-8 else row(face_normals, face[i]))


def _choose_placements(document: Document, nodes: list[NodeVisibility]) -> list[tuple[Primitive, Placement, int, bool]]:
    """The (primitive, placement, placement index, is painted) of each piece.

    Each mesh is painted at its largest placement. Its other instances follow, as many as the limits allow.
    """
    primitives = [primitives_of(document, mesh) for mesh in range(len(document.all("meshes")))]
    sizes = [sum(len(primitive.faces) for primitive in mesh) for mesh in primitives]
    if not sum(sizes):
        raise Jigsaw3DError("has no triangles to paint (only points, lines or nothing)")
    instances = list(placements(document))
    axes = np.array([placement.matrix[:3, :3] for placement in instances])
    area = np.nan_to_num(length(np.cross(axes, np.roll(axes, 1, axis=1)).reshape(-1, 9)))
    # Rounded, so that of copies that differ only by rotation, the first is taken.
    drawn = np.array([p.index is None or not nodes[p.index].hidden for p in instances])
    order = np.lexsort(
        (-np.arange(len(instances)), np.log(area).round(3), [p.shown for p in instances] & (area > 0), drawn)
    )
    best = {instances[k].mesh: k for k in order.tolist()}
    for k in best.values():
        if area[k] == 0 and instances[k].joints is None:  # scaled to nothing until a clip brings it in
            instances[k] = replace(instances[k], matrix=np.eye(4), shown=False)
    chosen = [(best[mesh], True) for mesh in sorted(best)]
    faces_left, pieces_left = MAX_FACES - sum(sizes), _MAX_INSTANCES
    for k, placement in enumerate(instances):
        if placement.shown and best[placement.mesh] != k and sizes[placement.mesh] <= faces_left and pieces_left > 0:
            faces_left, pieces_left = faces_left - sizes[placement.mesh], pieces_left - len(primitives[placement.mesh])
            chosen.append((k, False))
    return [(primitive, instances[k], k, first) for k, first in chosen for primitive in primitives[instances[k].mesh]]


def _visibility(
    document: Document, placed: list[tuple[Primitive, Placement]], nodes: list[NodeVisibility]
) -> list[NodeVisibility]:
    """Each piece's visibility. If all would be hidden, none is."""
    visibility = []
    for primitive, placement in placed:
        node = NodeVisibility() if placement.index is None else nodes[placement.index]
        if is_outline(document, primitive.json):
            node = node._replace(hidden=node.hidden or OUTLINE)
        visibility.append(
            node._replace(hidden="is fully transparent") if is_invisible(document, primitive.json) else node
        )
    return [node._replace(hidden="") for node in visibility] if all(node.hidden for node in visibility) else visibility


def _without_coarser_levels(pieces: list[Piece], world: list[Array]) -> list[Piece]:
    """The pieces, with those hidden that are a coarser level of detail and overlap the finest."""
    levels = {
        k: piece.visibility.level
        for k, piece in enumerate(pieces)
        if piece.shown and piece.visibility.level is not None
    }
    if not levels:
        return pieces
    finest = np.concatenate([world[k] for k, level in levels.items() if level == min(levels.values())])
    low, high = finest.min(axis=0), finest.max(axis=0)

    def is_replaced(k: int) -> bool:
        overlaps = (world[k].min(axis=0) <= high).all() and (world[k].max(axis=0) >= low).all()
        return bool(levels[k] > min(levels.values()) and overlaps)

    return [replace(piece, shown=False) if k in levels and is_replaced(k) else piece for k, piece in enumerate(pieces)]


def why_unpainted(piece: Piece, textures: Textures) -> str:
    """Why a piece cannot be painted, as the predicate of a sentence; empty if it can."""
    if reason := _unpaintable_map(piece.primitive, textures):
        return f"has a colour map that {reason}"
    return piece.visibility.hidden


def has_moving_map(piece: Piece, textures: Textures) -> bool:
    """Whether an animation moves its colour map, which can then be restyled only in place."""
    return textures.is_animated(piece.primitive.json.get("material"), "baseColor")


def _unpaintable_map(primitive: Primitive, textures: Textures) -> str:
    """Why the primitive's base colour texture cannot be replaced; empty if it can."""
    slot = slot_of(primitive.material, "baseColor")
    if slot is not None and alpha_cutoff(primitive.material) > 0 and textures.read(slot) is None:
        return "is a cut-out that cannot be decoded here"
    return _MOVES if textures.is_animated(primitive.json.get("material"), "baseColor") else ""


def _to_working_frame(pieces: list[Piece], world: list[Array]) -> tuple[Array, Array, float]:  # (V, 3), (3,)
    """The positions centred and scaled to the unit box, with the centre and the size that were used."""

    def bounds(indices: list[int]) -> tuple[Array, float]:
        used = [_used_positions(world[k], pieces[k].primitive.faces) for k in indices]
        low, high = np.min([v.min(axis=0) for v in used], axis=0), np.max([v.max(axis=0) for v in used], axis=0)
        return (low + high) / 2, float((high - low).max()) or 1.0

    centre, size = bounds([k for k, p in enumerate(pieces) if p.in_scene and p.visibility.hidden != OUTLINE])
    frames = [(centre, size)] * len(pieces)
    # Other scenes stay where they are, so that levels of detail match, unless they lie well outside the box.
    for k, piece in enumerate(pieces):
        if not piece.in_scene:
            piece_centre, piece_size = bounds([k])
            if np.abs(piece_centre - centre).max() + piece_size / 2 > 0.75 * size:
                frames[k] = piece_centre, max(piece_size, size)
    moved = [(vertices - origin) / scale for vertices, (origin, scale) in zip(world, frames, strict=True)]
    return np.clip(np.concatenate(moved), -1, 1), centre, size
