"""FBX cameras and lights, which assimp-py does not expose."""

import numpy as np

from ..document import Json
from .builder import Builder
from .fbx_records import Record
from .optics import LUMENS_PER_WATT, NOT_PUNCTUAL, Optic, camera, light

_TURNS = {"Camera": np.array([[0, 0, -1], [0, 1, 0], [1, 0, 0]]), "Light": np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])}
"""In FBX a camera points along +X, and a light along -Y."""
_LIGHT_TYPES: dict[float, str] = {0: "point", 1: "directional", 2: "spot"}
_DEFAULTS = {"AspectWidth": 320, "AspectHeight": 200, "FilmWidth": 0.816, "FilmHeight": 0.612, "ApertureMode": 2}
_DEFAULTS |= {"FieldOfView": 25.115, "FieldOfViewX": 40, "FieldOfViewY": 40, "FocalLength": 34.893, "OrthoZoom": 1}
_DEFAULTS |= {"NearPlane": 10, "FarPlane": 4000, "Intensity": 100, "OuterAngle": 45, "CastLightOnObject": 1}
"""The FBX SDK's. Any other setting is 0."""
_MM_PER_INCH = 25.4
_ORTHOGRAPHIC_WIDTH = 30
"""At a zoom of 1, in the file's units. Blender writes the width itself, in metres."""
_FIT_HORIZONTAL, _FIT_FILL, _FIT_OVERSCAN = 2, 3, 4
_BOTH_ANGLES, _HORIZONTAL_ANGLE, _VERTICAL_ANGLE = 0, 1, 2
_FIXED_RATIO, _FIXED_WIDTH, _FIXED_HEIGHT = 1, 3, 4

Settings = dict[str, np.float64]


def is_optic(record: Record) -> bool:
    return record.name == "NodeAttribute" and record.text(2) in _TURNS


def read_optic(name: str, record: Record, metres: float, builder: Builder, *, by_blender: bool) -> Optic | None:
    written = record.properties()
    settings = {key: np.float64(own) for key, own in (_DEFAULTS | {k: v[0] for k, v in written.items()}).items()}
    if record.text(2) == "Camera":
        with np.errstate(divide="ignore"):
            return Optic(_camera(name, settings, metres, by_blender), _TURNS["Camera"])
    if (kind := _LIGHT_TYPES.get(settings.get("LightType", 0))) is None:
        builder.note(NOT_PUNCTUAL)
        return None
    rgb = np.resize(written.get("Color", [1.0]), 3) * settings["Intensity"] / 100 * settings["CastLightOnObject"]
    if by_blender:
        rgb *= LUMENS_PER_WATT / (1 if kind == "directional" else 4 * np.pi)
    cone = settings.get("InnerAngle", 0) / 2, settings["OuterAngle"] / 2
    return Optic(light(name, kind, rgb, cone), _TURNS["Light"])


def _camera(name: str, settings: Settings, metres: float, by_blender: bool) -> Json | None:
    def span(angle: str) -> np.float64:
        return 2 * np.tan(np.radians(settings[angle]) / 2)

    across, down, mode = settings["AspectWidth"], settings["AspectHeight"], settings.get("AspectRatioMode")
    aspect = 1 / down if mode == _FIXED_WIDTH else across if mode in (_FIXED_RATIO, _FIXED_HEIGHT) else across / down
    film = np.array([settings["FilmWidth"], settings["FilmHeight"]]) * _MM_PER_INCH / settings["FocalLength"]
    is_wider = aspect > film[0] / film[1]
    keeps_width = settings.get("GateFit") in (_FIT_HORIZONTAL, _FIT_FILL if is_wider else _FIT_OVERSCAN)
    if orthographic := settings.get("CameraProjectionType") == 1:
        size = settings["OrthoZoom"] * (1 if by_blender else _ORTHOGRAPHIC_WIDTH * metres)
    elif settings["ApertureMode"] == _BOTH_ANGLES:
        size, aspect, keeps_width = span("FieldOfViewY"), span("FieldOfViewX") / span("FieldOfViewY"), False
    elif settings["ApertureMode"] in (_HORIZONTAL_ANGLE, _VERTICAL_ANGLE):
        size, keeps_width = span("FieldOfView"), settings["ApertureMode"] == _HORIZONTAL_ANGLE
    else:
        size = film[0 if keeps_width else 1]
    height = size / aspect if keeps_width else size
    lengths = map(float, (height * aspect, height, settings["NearPlane"] * metres, settings["FarPlane"] * metres))
    return camera(name, *lengths, orthographic=bool(orthographic))
