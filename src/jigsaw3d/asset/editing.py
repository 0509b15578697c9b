"""The edits that painting makes to a primitive's vertex data."""

from itertools import count

import numpy as np

from ..arrays import Array, dot, f32, unit
from .document import Document, Json
from .scene import Primitive


def set_vertices(primitive: Primitive, source: Array, faces: Array) -> None:  # (V',), (F, 3)
    """Give the primitive vertices of its own, each a copy of its `source`."""
    document, json = primitive.document, primitive.json
    source = source if primitive.rows is None else primitive.rows[source]
    for group in (json["attributes"], *json.get("targets", [])):
        for name, accessor in group.items():
            group[name] = _like(document, accessor, document.stored(accessor, source), bounds=name == "POSITION")
    json["indices"] = document.add_indices(faces)
    if "mode" in json:
        json["mode"] = 4


def set_atlas(primitive: Primitive, uv: Array) -> int | None:  # (V', 2)
    """Make `uv` set 0. Returns where the old set 0 went, if there was one."""
    attributes = primitive.json["attributes"]
    free = next(k for k in count() if f"TEXCOORD_{k}" not in attributes)
    for group in (attributes, *primitive.json.get("targets", [])):
        if "TEXCOORD_0" in group:
            group[f"TEXCOORD_{free}"] = group.pop("TEXCOORD_0")
    attributes["TEXCOORD_0"] = primitive.document.add_attribute(f32(uv))
    return free or None


def set_tangents(primitive: Primitive, tangents: Array) -> None:  # (V', 4)
    """Morphs that moved the old tangents now keep the new ones at right angles to the morphed normals."""
    document, attributes = primitive.document, primitive.json["attributes"]
    attributes["TANGENT"] = document.add_attribute(f32(tangents))
    for target in primitive.json.get("targets", []):
        if "TANGENT" in target:
            normals = document.floats(attributes["NORMAL"])
            normals = unit(normals + (document.floats(target["NORMAL"]) if "NORMAL" in target else 0))
            morphed = unit(tangents[:, :3] - normals * dot(normals, tangents[:, :3])[:, None])
            target["TANGENT"] = document.add_attribute(f32(np.nan_to_num(morphed - tangents[:, :3])))


def whiten_vertex_colours(primitive: Primitive) -> None:
    """They would tint the paint. Their alpha stays."""
    document = primitive.document
    for group in (primitive.json["attributes"], *primitive.json.get("targets", [])):
        if "COLOR_0" in group:
            rows = document.stored(group["COLOR_0"])
            white = 1 if rows.dtype.kind == "f" else np.iinfo(rows.dtype).max
            rows[:, :3] = white if group is primitive.json["attributes"] else 0
            group["COLOR_0"] = _like(document, group["COLOR_0"], rows)


def _like(document: Document, accessor: int, rows: Array, *, bounds: bool = False) -> int:
    old: Json = document.json["accessors"][accessor]
    new = document.add_attribute(rows, normalized=bool(old.get("normalized")), bounds=bounds)
    document.json["accessors"][new] |= {key: old[key] for key in ("name", "extras") if key in old}
    return new
