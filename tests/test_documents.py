from typing import Literal

import pytest

from cockpit_gaze.documents import Document, read_toml
from cockpit_gaze.errors import GazeError


class Signal(Document):
    kind: str
    unit: Literal["m/s", "kPa"] | None = None


class Signals(Document):
    modes: list[Literal["fast", "slow"]]
    signals: dict[str, list[Signal]]


def test_keys_and_fixed_words_take_the_models_spelling_and_users_own_stay(tmp_path):
    text = 'MODES = ["Fast"]\n[Signals]\nUnit = [{Kind = "Fast", UNIT = "KPA"}]\nunit = []'
    (tmp_path / "a.toml").write_text(text)
    expected = Signals(modes=["fast"], signals={"Unit": [Signal(kind="Fast", unit="kPa")], "unit": []})
    assert read_toml(tmp_path / "a.toml", Signals) == expected


def test_an_unknown_key_is_named_as_it_was_typed(tmp_path):
    (tmp_path / "a.toml").write_text('kind = "a"\nUnti = "m/s"')
    with pytest.raises(GazeError, match=r"Unti is not a known key$"):
        read_toml(tmp_path / "a.toml", Signal)


@pytest.mark.parametrize(
    "line", ["{} = 1", "[{}]", "[[ {} ]]", "x = {{ {} = 1 }}", "x = [{{ y = 1, {} = 1 }}]", "{}"], ids=range(6)
)
@pytest.mark.parametrize("part", ["a", ' "a\\"." ', "'a'", "1"], ids=range(4))
def test_a_deeply_dotted_key_is_refused_before_it_is_parsed(tmp_path, line, part):
    (tmp_path / "a.toml").write_text('kind = "a"\n' + line.format(".".join([part] * 40_000)))
    with pytest.raises(GazeError, match="line 2 has a key of more than the limit of 8 dotted parts"):
        read_toml(tmp_path / "a.toml", Signal)


def test_dots_in_a_value_are_no_key(tmp_path):
    (tmp_path / "a.toml").write_text('kind = "a.b.c.d.e.f.g.h.i.j"  # and so on............')
    assert read_toml(tmp_path / "a.toml", Signal).kind == "a.b.c.d.e.f.g.h.i.j"


@pytest.mark.parametrize(
    ("text", "ending"),
    [
        ('kind = "a\u201d # note\nunit = "kPa"', 'line 1 has curly quotes; use straight ones, as in "left"'),
        ('unit = "kPa"\nkind = "a\u201d', 'line 2 has curly quotes; use straight ones, as in "left"'),
        ("kind = 1e\u20133", "line 1 has a typographic dash; use a plain -"),
        ("\u200bkind = 1", "line 1 has a non-breaking or invisible space; use a plain one"),
        ('```toml\nkind = "a"', "line 1 is a Markdown fence; remove it"),
        ('kind = "a\u2013b" x', "(at line 1, column 14)"),
    ],
)
def test_a_typing_error_is_named_where_the_parser_stops(tmp_path, text, ending):
    (tmp_path / "a.toml").write_text(text, encoding="utf-8")
    with pytest.raises(GazeError) as caught:
        read_toml(tmp_path / "a.toml", Signal)
    assert str(caught.value).endswith(ending)
