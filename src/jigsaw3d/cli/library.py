"""The commands for whole libraries of assets."""

from .flags import Commands


def register(commands: Commands) -> None:
    pass
