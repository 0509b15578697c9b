"""Clips that animate materials, through KHR_animation_pointer, as those are repainted and cloned."""

import copy
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from .document import Document, Json

_POINTER = re.compile(r"/materials/(\d+)/(.+)")
_COLOUR = "pbrMetallicRoughness/baseColorFactor"


class Heir(NamedTuple):
    """A material that stands in for an old one: at the same index, or as a clone."""

    material: int
    painted: bool
    """Whether its base colour is now the paint."""


def tinted_materials(document: Document) -> set[int]:
    """Those whose base colour factor a clip drives."""
    return {material for _, _, material, path in _channels(document) if path == _COLOUR}


def follow_materials(document: Document, heirs: Mapping[int, Sequence[Heir]]) -> None:
    """Clips drive each clone as they do its original. Like the factor itself, they no longer tint the paint."""
    for clip, channel, material, path in list(_channels(document)):
        original = copy.deepcopy(channel)
        # Clones come first, while the original's keys are still as they were.
        for heir in sorted(heirs.get(material, ()), key=lambda heir: heir.material == material):
            own = channel
            if heir.material != material:
                clip["channels"].append(own := copy.deepcopy(original))
                _holder(own)["pointer"] = f"/materials/{heir.material}/{path}"
            if heir.painted and path == _COLOUR:
                _whiten(document, clip, own)


def _channels(document: Document) -> Iterator[tuple[Json, Json, int, str]]:
    """Each with its clip, its material and the property's path in that."""
    for clip in document.all("animations"):
        for channel in clip.get("channels", []):
            if found := _POINTER.fullmatch(_holder(channel).get("pointer", "")):
                yield clip, channel, int(found[1]), found[2]


def _holder(channel: Json) -> Json:
    return channel.get("target", {}).get("extensions", {}).get("KHR_animation_pointer", {})


def _whiten(document: Document, clip: Json, channel: Json) -> None:
    """Alpha stays, so a fade still fades."""
    samplers, index = clip.get("samplers", []), channel.get("sampler")
    if type(index) is not int or not 0 <= index < len(samplers) or "output" not in samplers[index]:
        return  # no viewer plays it
    keys = document.floats(samplers[index]["output"])
    if samplers[index].get("interpolation") == "CUBICSPLINE":  # each value lies between its two slopes
        keys[:, :3], keys[1::3, :3] = 0, 1
    else:
        keys[:, :3] = 1
    whitened = samplers[index] | {"output": document.add_data(keys)}
    if sum(other.get("sampler") == index for other in clip["channels"]) == 1:
        samplers[index] = whitened
    else:
        channel["sampler"] = len(samplers)
        samplers.append(whitened)
