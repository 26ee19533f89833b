"""A search for a class's name finds one class."""

import re
from collections import Counter
from pathlib import Path

import cockpit_gaze


def test_no_two_classes_share_a_name():
    sources = (path for path in Path(cockpit_gaze.__file__).parent.rglob("*.py") if "_pb2" not in path.name)
    names = Counter(name for path in sources for name in re.findall(r"(?m)^class (\w+)", path.read_text("utf-8")))
    assert names["Tracker"] == 1
    assert [name for name, count in names.items() if count > 1] == []
