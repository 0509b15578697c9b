"""What Blender and the command agree on. Both import this file."""

import os
from typing import Any

Json = dict[str, Any]

VERSION = 2
"""Of the files in a job's folder."""
SNAPSHOT = "control.json"
"""Describes the meshes that Blender wrote last. Every version reads this file first, and checks `VERSION` in it."""
PREFIX = "jigsaw3d says "
"""Starts each line of JSON that one process prints for the other, among whatever else it prints."""
HIDDEN_PROPERTY = "jigsaw3d_hidden"
"""Marks an object that is shown while it is worked on, and is to be written as hidden."""


class Failure(Exception):
    """Something that the user can put right. The text says how."""


def child_environment() -> dict[str, str]:
    """This process's environment, without what would make another Python load this one's packages."""
    return {name: value for name, value in os.environ.items() if name not in ("PYTHONHOME", "PYTHONPATH")}
