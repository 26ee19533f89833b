"""The one exception that users are meant to see."""


class GazeError(Exception):
    """Something that the user can put right. The message is one line: the thing, the cause, the remedy."""
