"""Command-line flags made from the fields of Options, and the ones that every command has."""

import argparse
import functools
from collections.abc import Callable, Collection, Iterable
from dataclasses import fields
from typing import Any, TypeAlias

from ..core.settings import kind_of
from ..options import AssetOptions, Options

Commands: TypeAlias = "argparse._SubParsersAction[Any]"
_COMMON = ("size", "seed", "stroke_size", "keep_colour", "strength", "semantic", "shading", "outline")
"""What most people need, which `--help` lists first."""
_SECTIONS = {option.name: "reading and writing the asset" for option in fields(AssetOptions)}
_METAVARS = {
    "allow_folder": "DIR",
    "semantic_model": "DIR",
    "cache": "DIR",
    "blender": "PATH",
    "light": "AZIMUTH,ELEVATION",
}


class _ShortUsage(argparse.HelpFormatter):
    """The usage line names only what is required."""

    def add_usage(
        self, usage: str | None, actions: Iterable[argparse.Action], groups: Any, prefix: str | None = None
    ) -> None:
        required = [action for action in actions if action.required or not action.option_strings]
        super().add_usage(usage, [*required, argparse.Action([], "options", "?")], [], prefix)


def add_command(
    commands: Commands, name: str, run: Callable[[argparse.Namespace], int | None], *, listed: bool = True
) -> argparse.ArgumentParser:
    """The first line of `run`'s docstring is the command's help."""
    summary: dict[str, Any] = {"help": (run.__doc__ or "").partition("\n")[0]} if listed else {}
    parser = commands.add_parser(name, description=run.__doc__, formatter_class=_ShortUsage, **summary)
    parser.set_defaults(run=run)
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress")
    return parser


@functools.lru_cache(maxsize=32)
def section(parser: argparse.ArgumentParser, title: str) -> Any:
    """The group of flags under this title in `--help`."""
    return parser.add_argument_group(title)


def add_force(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="also replace files that you made or changed")


def add_options(parser: argparse.ArgumentParser, names: Collection[str] | None = None, *, of: Any = Options) -> None:
    """`of` is a dataclass made of `option_field`s. Unless a few are picked by name, `--help` has them in sections."""
    for option in fields(of):
        if names is not None and option.name not in names:
            continue
        title, text, limits = (option.metadata[key] for key in ("group", "help", "limits"))
        kind, choices = kind_of(option)
        how: dict[str, Any] = {"type": kind, "choices": choices or None}
        if kind is bool:
            how = {"action": "store_true" if option.default is False else argparse.BooleanOptionalAction}
        elif limits:
            how["metavar"] = f"{limits[0]}..{limits[1]}" if limits[1] < 1e6 else "N"
        if option.default is not None and kind is not bool:
            text += f" (default: {option.default})"
        title = _SECTIONS.get(option.name, title)
        flag = f"--{option.name.replace('_', '-')}"
        is_in_section = names is None and option.name not in _COMMON
        (section(parser, title) if is_in_section else parser).add_argument(
            *dict.fromkeys([flag, flag.replace("colour", "color")]),
            dest=f"option_{option.name}",
            default=argparse.SUPPRESS,
            help=text,
            **_named(how, option.name),
        )


def options_given(args: argparse.Namespace) -> dict[str, Any]:
    return {name.removeprefix("option_"): value for name, value in vars(args).items() if name.startswith("option_")}


def _named(how: dict[str, Any], name: str) -> dict[str, Any]:
    return (
        {"metavar": _METAVARS.get(name, name.rpartition("_")[2].upper())} | how
        if "type" in how and not how["choices"]
        else how
    )
