"""USD cameras and lights. By UsdLux, a light's intensity is the luminance of its surface."""

from typing import Any

import numpy as np
from pxr import UsdGeom, UsdLux

from ..document import Json
from .builder import Builder
from .optics import LUMENS_PER_WATT, NOT_PUNCTUAL, Optic, camera, light
from .usd_geometry import START

_WHITE_KELVIN = 6500
_APERTURE_UNIT = 0.1
"""Of an orthographic camera, in the stage's units."""


def read_optic(prim: Any, metres: float, builder: Builder) -> Optic | None:
    if prim.IsA(UsdGeom.Camera):
        return Optic(_camera(prim, metres))
    if prim.IsA(UsdLux.SphereLight) or prim.IsA(UsdLux.DistantLight):
        return Optic(_light(prim, metres))
    if prim.IsA(UsdLux.BoundableLightBase) or prim.IsA(UsdLux.NonboundableLightBase):
        builder.note(NOT_PUNCTUAL)
    return None


def _camera(prim: Any, metres: float) -> Json | None:
    lens = UsdGeom.Camera(prim).GetCamera(START)
    orthographic = lens.projection == lens.Orthographic
    scale = _APERTURE_UNIT * metres if orthographic else 1 / (lens.focalLength or np.inf)
    view = lens.horizontalAperture * scale, lens.verticalAperture * scale
    near, far = lens.clippingRange.min * metres, lens.clippingRange.max * metres
    return camera(prim.GetName(), *view, near, far, orthographic=orthographic)


def _light(prim: Any, metres: float) -> Json | None:
    def setting(name: str, default: Any) -> Any:
        """Older files have no prefix. Anything of the wrong shape counts as missing."""
        new, old = prim.GetAttribute(f"inputs:{name}"), prim.GetAttribute(name)
        value = np.array((old if old.HasAuthoredValue() and not new.HasAuthoredValue() else new).Get(START))
        return value.astype(float)[()] if value.dtype.kind in "bif" and value.shape == np.shape(default) else default

    rgb = setting("color", np.ones(3)) * setting("intensity", 1) * np.exp2(setting("exposure", 0))
    if setting("enableColorTemperature", False):
        own, white = map(UsdLux.BlackbodyTemperatureAsRgb, (setting("colorTemperature", _WHITE_KELVIN), _WHITE_KELVIN))
        rgb = rgb * np.divide(own, white)
    is_distant, normalised = prim.IsA(UsdLux.DistantLight), setting("normalize", False)
    if prim.GetStage().GetMetadata("documentation").startswith("Blender"):  # whatever the stage's units
        size = LUMENS_PER_WATT * (4 if is_distant else 1 / 4)
    elif is_distant:
        size = 1 if normalised else np.pi * np.sin(np.radians(setting("angle", 0)) / 2) ** 2 or 1
    else:
        scale = np.cbrt(abs(UsdGeom.Xformable(prim).ComputeLocalToWorldTransform(START).GetDeterminant()))
        size = metres**2 * (1 / 4 if normalised else np.pi * (setting("radius", 0) * scale) ** 2 or 1 / 4)
    outer = setting("shaping:cone:angle", 180)
    kind = "directional" if is_distant else "spot" if outer <= 90 else "point"
    return light(prim.GetName(), kind, rgb * size, (outer * (1 - setting("shaping:cone:softness", 0)), outer))
