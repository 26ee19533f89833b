"""Builds the manual as a site in `build/site`, and fails on a broken link or anchor.

python docs/site/build.py            builds it
python docs/site/build.py --serve    builds it, and serves it on this machine

The same relative links must work in the repository and in the site. So the README and the changelog become pages,
and so does every other file or folder outside `docs/` that a page links to.
"""

import argparse
import posixpath
import re
import shutil
import subprocess
import sys

from reference import ROOT, filled_in

PAGES = ROOT / "build/pages"  # the `docs_dir` of mkdocs.yml
TOP_PAGES = {"README.md": "index.md", "CHANGELOG.md": "CHANGELOG.md"}
RELATIVE_LINK = re.compile(r"(?<=\]\()(?![a-z]+:|/)[^)#\s]+")


def write_pages() -> None:
    shutil.rmtree(PAGES, ignore_errors=True)
    shutil.copytree(ROOT / "docs", PAGES, ignore=shutil.ignore_patterns("site"))
    navigation = (ROOT / "mkdocs.yml").read_text("utf-8").split()
    for page in [*TOP_PAGES, *(each.relative_to(ROOT).as_posix() for each in (ROOT / "docs").rglob("*.md"))]:
        if _site_path(page) not in navigation:
            sys.exit(f"error: {page} is missing from the nav of mkdocs.yml")
        _write(page, filled_in(_with_site_links(page)))


def _with_site_links(page: str) -> str:
    """A page's text, with its links as the site needs them. What they name outside `docs/` is written as pages."""

    def site_link(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(page), link[0]))
        if not (ROOT / target).exists():
            sys.exit(f"error: {page} links to {link[0]}, which does not exist")
        if _site_path(target).startswith("source/"):
            _write(target, _listing(target))
        return posixpath.relpath(_site_path(target), posixpath.dirname(_site_path(page)) or ".")

    return RELATIVE_LINK.sub(site_link, (ROOT / page).read_text("utf-8"))


def _site_path(path: str) -> str:
    """Where the site has this path of the repository."""
    return path.removeprefix("docs/") if path.startswith("docs/") else TOP_PAGES.get(path, f"source/{path}.md")


def _write(path: str, markdown: str) -> None:
    file = PAGES / _site_path(path)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(markdown, "utf-8")


def _listing(path: str) -> str:
    """A page with a file's text or a folder's names. The search leaves it out."""
    source = ROOT / path
    if source.is_dir():
        text = "\n".join(sorted(each.name for each in source.iterdir() if each.name != "__pycache__"))
    else:
        text = source.read_text("utf-8")
    return f"---\nsearch:\n  exclude: true\n---\n# `{path}`\n\n````{source.suffix[1:]}\n{text}\n````\n"


def main() -> int:
    parser = argparse.ArgumentParser(description="Builds the manual as a site in build/site.")
    parser.add_argument("--serve", action="store_true", help="Serve it on this machine, until Ctrl-C.")
    command = ["serve"] if parser.parse_args().serve else ["build", "--clean", "--strict"]
    write_pages()
    try:
        return subprocess.call([sys.executable, "-m", "zensical", *command], cwd=ROOT)
    except KeyboardInterrupt:
        return 0


if __name__ == "__main__":
    sys.exit(main())
