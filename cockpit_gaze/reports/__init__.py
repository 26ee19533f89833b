"""Reports as single HTML files, which need no network and run no script."""

import base64
import io
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure

from cockpit_gaze.files import write_whole

ABSENT = "\N{EN DASH}"
PAGE_WIDTH_IN = 10.0
STYLE: Any = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 11,
    "font.size": 10.5,  # 7.5 pt once the figure is as narrow as a sheet of A4
    "legend.frameon": False,
    "svg.fonttype": "none",  # the browser has the letters of every script
    "svg.hashsalt": "cockpit-gaze",  # the same data gives the same file
    "text.parse_math": False,  # a dollar sign in a name is no formula
}


@dataclass(frozen=True)
class Link:
    """To a folded part of the same page. It may stand in a table's cell or in a paragraph."""

    text: str
    anchor: str

    def __html__(self) -> str:
        return Markup('<a href="#{}">{}</a>').format(self.anchor, self.text)


@dataclass(frozen=True)
class Shaded:
    """A table's cell with a bar behind its text, as long as a share from 0 to 1."""

    text: str
    share: float

    def __html__(self) -> str:
        return Markup('<span class="bar" style="--share: {:.0%}">{}</span>').format(self.share, self.text)


class Report:
    """A page that is put together from the top down. Whatever text it is given stays text."""

    def __init__(self, title: str, subtitle: str = "") -> None:
        self._title, self._subtitle = title, subtitle
        self._blocks: list[tuple[str, Any]] = []

    def banner(self, text: str) -> None:
        """What the reader must not miss, such as that the data is simulated."""
        self._blocks.append(("banner", text))

    def section(self, heading: str, text: str = "") -> None:
        self._blocks.append(("heading", heading))
        if text:
            self.paragraph(text)

    def paragraph(self, *parts: str | Link) -> None:
        self._blocks.append(("paragraph", Markup().join(parts)))

    def bullets(self, items: Iterable[str]) -> None:
        self._blocks.append(("bullets", list(items)))

    def include(self, part: "Report") -> None:
        """All of its blocks, without its title."""
        self._blocks += part._blocks

    def fold(self, part: "Report", anchor: str) -> None:
        """Only its title shows until the reader opens it or follows a `Link` to it. It is printed only while open."""
        self._blocks += [("fold", (part._title, anchor)), *part._blocks, ("end of fold", None)]

    def tiles(self, headlines: Mapping[str, str]) -> None:
        self._blocks.append(("tiles", headlines))

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]], left_columns: int = 1) -> None:
        """None is shown as a dash. The first columns hold words, and are aligned left."""
        cells = [[ABSENT if cell is None else cell for cell in row] for row in rows]
        self._blocks.append(("table", (header, cells, left_columns)))

    @contextmanager
    def figure(self, caption: str, height_in: float = 3.0) -> Iterator[Figure]:
        """As wide as the page. Draw thousands of points with `rasterized=True`, to keep the file small."""
        picture = io.BytesIO()
        with matplotlib.rc_context(STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            figure = Figure((PAGE_WIDTH_IN, height_in), layout="constrained")
            yield figure
            figure.savefig(picture, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
        self._blocks.append(("figure", (caption, base64.b64encode(picture.getvalue()).decode())))

    def write(self, path: Path) -> None:
        templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True)
        page = templates.get_template("report.html").render(
            title=self._title, subtitle=self._subtitle, blocks=self._blocks, version=version("cockpit-gaze")
        )
        write_whole(path, page.encode(errors="replace"), private=True)
