"""The command that opens the studio."""

from .flags import Commands


def register(commands: Commands) -> None:
    pass
