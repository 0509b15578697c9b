"""A mesh's data as arrays. V counts vertices, C face corners and T triangles."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from bpy.types import Mesh, Object
from numpy.typing import NDArray

from ..exchange import Failure

Array = NDArray[Any]

ATLAS_NAME = "Jigsaw3D"
_MAX_UV_MAPS = 8


def read(items: Any, field: str, width: int = 1, dtype: type = np.float32) -> Array:  # (N,) or (N, width)
    values: Array = np.empty(len(items) * width, dtype)
    items.foreach_get(field, values)
    return values.reshape(-1, width) if width > 1 else values


def read_attribute(mesh: Mesh, name: str, field: str = "value", width: int = 1, dtype: type = np.int32) -> Array:
    """Empty if the mesh lacks it. Blender copies an attribute whole, but `loops` and `polygons` item by item."""
    found = mesh.attributes.get(name)
    return read(found.data, field, width, dtype) if found else np.empty(0, dtype)


def positions(mesh: Mesh) -> Array:  # (V, 3)
    return read_attribute(mesh, "position", "vector", 3, np.float32)


def corner_vertices(mesh: Mesh) -> Array:  # (C,)
    return read_attribute(mesh, ".corner_vert")


def triangles(mesh: Mesh) -> tuple[Array, Array, Array]:  # (T, 3), (T,), (T,)
    """Each triangle's corners, polygon and material slot."""
    mesh.calc_loop_triangles()
    polygons = read(mesh.loop_triangle_polygons, "value", dtype=np.int32)
    slots = read_attribute(mesh, "material_index").clip(0, max(len(mesh.materials) - 1, 0))
    corners = read(mesh.loop_triangles, "loops", 3, np.int32)
    return corners, polygons, slots[polygons] if len(slots) else np.zeros_like(polygons)


def uv_names(mesh: Mesh) -> list[str]:
    """First the map that a texture reads by default."""
    return [layer.name for layer in sorted(mesh.uv_layers, key=lambda layer: not layer.active_render)]


def read_uvs(mesh: Mesh, name: str) -> Array:  # (C, 2)
    return read(mesh.uv_layers[name].uv, "vector", 2)


def write_uvs(mesh: Mesh, name: str, uv: Array) -> None:  # (C, 2)
    layer = mesh.uv_layers.get(name) or new_uv_map(mesh, name)
    layer.uv.foreach_set("vector", np.ascontiguousarray(uv, np.float32).ravel())
    mesh.update()


def new_uv_map(mesh: Mesh, name: str) -> Any:
    check_room_for(mesh, [name])
    return mesh.uv_layers.new(name=name, do_init=False)


def check_room_for(mesh: Mesh, uv_maps: Iterable[str]) -> None:
    if len({*uv_names(mesh), *uv_maps}) > _MAX_UV_MAPS:
        raise Failure(f"A mesh needs a new UV map, but Blender allows only {_MAX_UV_MAPS}. Remove one.")


def is_paintable(obj: Object) -> bool:
    return obj.type == "MESH" and len(obj.data.polygons) > 0
