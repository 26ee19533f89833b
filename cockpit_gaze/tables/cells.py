"""Spells the cells of the tables that we write."""


def seconds(time_ns: int) -> str:
    return "{}{}.{:09}".format("-" * (time_ns < 0), *divmod(abs(time_ns), 10**9))


def cell(value: object) -> object:
    return f"{value:.3f}" if isinstance(value, float) else value


def as_text(text: str) -> str:
    """With an apostrophe before what a spreadsheet would run as a formula. Removing one apostrophe undoes it."""
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@'\"\uff1d\uff0b\uff0d\uff20")) else text
