"""Taking loose edges out of an FBX file, since assimp-py refuses a scene that has any. They are added after it."""

import numpy as np

from ...core.arrays import Array, f32
from .fbx_records import Record
from .polygons import Polygons

_WIDTHS = {"Normals": 3, "Tangents": 3, "Binormals": 3, "UV": 2, "Colors": 4}


def take_loose_edges(objects: Record) -> dict[Record, Array]:  # (N,) each
    """Remove lines, and polygons of fewer than three corners. Returns their indices, by geometry."""
    found = {}
    for geometry in objects.all("Geometry"):
        indices = geometry.first("PolygonVertexIndex")
        sizes = np.diff(np.flatnonzero(indices.array() < 0), prepend=-1)  # negative ends a polygon
        if geometry.text(2) != "Line" and (sizes >= 3).all():
            continue
        corners = np.repeat(sizes >= 3, sizes)
        found[geometry] = np.r_[geometry.first("PointsIndex").array(), indices.array()[: len(corners)][~corners]]
        if not corners.any():
            objects.children.remove(geometry)
            continue
        indices.values = [indices.array()[: len(corners)][corners]]
        masks = {"ByPolygonVertex": corners, "ByPolygon": sizes >= 3}
        for layer in geometry.children:
            if (kept := masks.get(layer.first("MappingInformationType").text())) is not None:
                _filter_layer(layer, kept)
    return found


def lines_of(geometry: Record, indices: Array, *, beside_faces: bool) -> Polygons:  # (N,)
    """The segments of polylines that each end in a negative index. A polyline of one corner is a point."""
    values = geometry.first("Points" if geometry.text(2) == "Line" else "Vertices").array()
    positions = values[: len(values) // 3 * 3].reshape(-1, 3)
    ends, indices = indices < 0, indices.astype(int)
    corners = np.where(ends, ~indices, indices)
    segments, points = np.column_stack([corners[:-1], corners[1:]])[~ends[:-1]], corners[ends & np.roll(ends, 1)]
    sizes = np.repeat([2, 1], [len(segments), len(points)])
    # The builder gives doubles an origin of their own, but these must keep that of the faces.
    return Polygons(f32(positions) if beside_faces else positions, np.r_[segments.ravel(), points], sizes)


def _filter_layer(layer: Record, kept: Array) -> None:  # (N,) bool
    """A list of another length stays: some exporters put the edges last, and give them no values."""
    is_direct = layer.first("ReferenceInformationType").text() == "Direct"
    indices = [record for record in layer.children if record.name.endswith("Index") and not is_direct]
    for record in indices or layer.children:
        if len(values := record.array()) == len(kept) * _WIDTHS.get(record.name, 1):
            record.values = [values.reshape(len(kept), -1)[kept].ravel()]
