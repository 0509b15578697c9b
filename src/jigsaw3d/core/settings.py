"""Dataclasses whose fields are checked options, from which the command makes its flags."""

import functools
import os
from dataclasses import Field, field, fields
from numbers import Integral, Real
from typing import Any, Literal, get_args, get_origin

from ..errors import Jigsaw3DError


def option_field(default: Any, text: str, limits: tuple[float, float] | None = None, *, group: str = "painting") -> Any:
    return field(default=default, metadata={"help": text, "limits": limits, "group": group})


class Checked:
    """A dataclass mixin that normalises and validates fields made by `option_field`."""

    def __post_init__(self: Any) -> None:
        for option in fields(self):
            if isinstance(path := getattr(self, option.name), os.PathLike):
                object.__setattr__(self, option.name, os.fspath(path))
            if kind_of(option)[1] and isinstance(choice := getattr(self, option.name), str):
                object.__setattr__(self, option.name, choice.lower())
            if (value := getattr(self, option.name)) is not None or option.default is not None:
                _check(option, value)


@functools.cache
def kind_of(option: Field[Any]) -> tuple[type, tuple[str, ...]]:
    """An option's type without its `| None`, and its choices if it has any."""
    kind: Any = get_args(option.type)[0] if type(None) in get_args(option.type) else option.type
    return (str, get_args(kind)) if get_origin(kind) is Literal else (kind, ())


def _check(option: Field[Any], value: Any) -> None:
    kind, choices = kind_of(option)
    name = option.name.replace("_", "-")
    if limits := option.metadata["limits"]:
        if not (isinstance(value, Integral if kind is int else Real) and limits[0] <= value <= limits[1]):
            expected = "a whole number" if kind is int else "a number"
            raise Jigsaw3DError(f"{name} must be {expected} from {limits[0]} to {limits[1]}, not {value!r}")
    elif choices and value not in choices:
        raise Jigsaw3DError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    elif not isinstance(value, kind):
        raise Jigsaw3DError(f"{name} must be a {kind.__name__}, not {value!r}")
