"""The one exception that users are meant to see."""


class Jigsaw3DError(Exception):
    """A problem with the input or the machine. Its message is one line that names the cause."""
