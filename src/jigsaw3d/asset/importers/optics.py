"""Cameras and lights, from an importer's terms into glTF's."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, length, unit
from ..document import Document, Json

LIGHTS = "KHR_lights_punctual"
LUMENS_PER_WATT = 683
"""Blender's lights are in watts, and its glTF exporter converts them by this."""
NOT_PUNCTUAL = "lights other than point, spot and directional ones are left out, as glTF has no others"
_MIN_NEAR_METRES = 1e-4


class Optic(NamedTuple):
    """A camera or a light. It points along -Z, with Y up."""

    json: Json | None
    """None if its settings are not valid."""
    turn: Array = np.eye(3)  # (3, 3)
    """From its own axes to its node's."""
    target: int | None = None
    """The node that it points at instead."""

    @property
    def is_camera(self) -> bool:
        return self.json is not None and "intensity" not in self.json


def camera(name: str, width: float, height: float, near: float, far: float, *, orthographic: bool) -> Json | None:
    """All in metres. A perspective view has this width and height at a distance of 1."""
    near = max(near, _MIN_NEAR_METRES)
    if not (np.isfinite([width, height, far]).all() and min(width, height) > 0 and far > near):
        return None
    kind, view = "perspective", {"aspectRatio": width / height, "yfov": 2 * float(np.arctan(height / 2))}
    if orthographic:
        kind, view = "orthographic", {"xmag": width / 2, "ymag": height / 2}
    return {"name": name, "type": kind, kind: view | {"znear": near, "zfar": far}}


def light(name: str, kind: str, rgb: Array, cone: tuple[float, float]) -> Json | None:  # (3,)
    """`rgb` is in candela, or lux if directional. `cone` is a spot's inner and outer half-angle in degrees."""
    if not np.isfinite([*rgb, *cone]).all() or rgb.min() < 0:
        return None
    colour = (rgb / rgb.max()).tolist() if rgb.any() else [1, 1, 1]
    json: Json = {"name": name, "type": kind, "color": colour, "intensity": float(rgb.max())}
    if kind == "spot":
        outer = np.clip(np.radians(cone[1]), 1e-3, np.pi / 2)
        inner = np.clip(np.radians(cone[0]), 0, 0.999 * outer)  # glTF needs it to be less
        json["spot"] = {"innerConeAngle": float(inner), "outerConeAngle": float(outer)}
    return json


def pose_of(optic: Optic, world: dict[int, Array], node: int) -> Array | None:  # (4, 4)
    """Where it is in the world, with no scale, which some viewers would apply to a camera's lengths.

    None if its node has no volume.
    """
    pose = world[node].copy()
    if not np.isfinite(pose).all() or np.linalg.matrix_rank(pose[:3, :3]) < 3:
        return None
    _, up, back = (pose[:3, :3] @ optic.turn).T
    if optic.target is not None and (away := pose[:3, 3] - world[optic.target][:3, 3]).any():
        up, back = np.array([0, 1, 0] if length(unit(away)[::2]) > 1e-6 else [0, 0, -1]), away
    back = back / length(back)
    right = np.cross(up, back) / length(np.cross(up, back))
    pose[:3, :3] = np.column_stack([right, np.cross(back, right), back])
    return pose


def attach(document: Document, node: Json, optic: Optic) -> None:
    assert optic.json is not None
    if optic.is_camera:
        node["camera"] = document.add("cameras", dict(optic.json))
        return
    document.use_extension(LIGHTS)
    lights = document.json.setdefault("extensions", {}).setdefault(LIGHTS, {"lights": []})["lights"]
    node["extensions"] = {LIGHTS: {"light": len(lights)}}
    lights.append(dict(optic.json))
