"""Finding an FBX object again in what assimp returns, to restore what that loses, such as doubles.

Unless its name is enough, such an object gets a tag in it, which assimp passes on to its mesh or its nodes.
"""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, f32
from .fbx_records import Record
from .origins import local_origin

TAG = re.compile(r"\$tag\d+\$")
_MAX_DISTANCE_METRES = 1000
"""Nearer than this, rounding moves nothing by 0.1 mm, and the file is spared a slow rewrite."""
_STEPS = ("RotationOffset", "RotationPivot", "ScalingOffset", "ScalingPivot", "GeometricTranslation")
_SETTINGS = {"Translation": "Lcl Translation"} | {step: step for step in _STEPS}
"""The steps of a transform that are translations: by assimp's name, the file's."""


class Tagged(NamedTuple):
    translations: Mapping[str, Array] = {}  # (3,) each
    """Of a model, by step."""
    origin: Array | None = None  # (3,)
    """What was subtracted from a geometry's vertices."""


def tag_objects(objects: Record, metres: float, sought: Collection[Record]) -> dict[str, Tagged]:
    """Tag what is far away, and those `sought` or hidden models that share a name. Recentre far vertices.

    Returns what each tag stands for. Any tag costs a rewrite of the file.
    """
    tags: dict[str, Tagged] = {}

    def is_far(values: Array) -> bool:
        return bool(np.abs(values).max(initial=0) * metres > _MAX_DISTANCE_METRES)

    def tag(record: Record, facts: Tagged) -> None:
        tags[mark := f"$tag{len(tags)}$"] = facts
        record.values[1:2] = [f"{record.name}::{record.label()}{mark}".encode("utf-8", "surrogateescape")]

    for geometry in objects.all("Geometry"):
        values = geometry.first("Vertices").array()
        if (
            geometry.text(2) == "Mesh"
            and len(values) % 3 == 0
            and is_far(values)
            and (origin := local_origin(values.reshape(-1, 3))).any()
        ):
            geometry.first("Vertices").values = [(values.reshape(-1, 3) - origin).ravel()]
            tag(geometry, Tagged(origin=origin))
    counts = Counter(model.label() for model in objects.all("Model"))
    for model in objects.all("Model"):
        settings = model.properties()
        steps = {step: np.array(settings.get(name, [])) for step, name in _SETTINGS.items()}
        far = {step: own for step, own in steps.items() if len(own) == 3 and is_far(own) and (f32(own) != own).any()}
        if far or (counts[model.label()] > 1 and (model in sought or is_hidden(model))):
            tag(model, Tagged(far | {f"{step}Inverse": -own for step, own in far.items()}))
    return tags


def is_hidden(model: Record) -> bool:
    return model.properties().get("Visibility") == [0]


def tag_of(name: str) -> str:
    return "".join(TAG.findall(name)[-1:])
