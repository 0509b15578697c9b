"""What assimp loses of an FBX object: its visibility, and the doubles of its map coordinates.

Such an object gets a tag in its name, which assimp passes on to its mesh or its nodes.
"""

import re
from collections import Counter
from collections.abc import Mapping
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
    hidden: bool = False


def tag_objects(objects: Record, metres: float) -> dict[str, Tagged]:
    """Tag the objects that need it, and recentre far vertices. Returns what each tag stands for."""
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
    by_name = hidden_names(objects)
    for model in objects.all("Model"):
        settings = model.properties()
        steps = {step: np.array(settings.get(name, [])) for step, name in _SETTINGS.items()}
        far = {step: own for step, own in steps.items() if len(own) == 3 and is_far(own) and (f32(own) != own).any()}
        if ((hidden := _is_hidden(model)) and model.label() not in by_name) or far:
            tag(model, Tagged(far | {f"{step}Inverse": -own for step, own in far.items()}, hidden=hidden))
    return tags


def hidden_names(objects: Record) -> set[str]:
    """Of the hidden models that share their name with no other. They need no tag, which costs a rewrite."""
    counts = Counter(model.label() for model in objects.all("Model"))
    return {
        name for name in (model.label() for model in objects.all("Model") if _is_hidden(model)) if counts[name] == 1
    }


def _is_hidden(model: Record) -> bool:
    return model.properties().get("Visibility") == [0]


def tag_of(name: str) -> str:
    return "".join(TAG.findall(name)[-1:])
