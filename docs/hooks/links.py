"""A MkDocs hook that lets the same relative links work in the repository and in the site.

The README and the changelog become pages. So does every other file or folder outside `docs/` that a page links to.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[2]
TOP_PAGES = {"README.md": "index.md", "CHANGELOG.md": "CHANGELOG.md"}
RELATIVE_LINK = re.compile(r"(?<=\]\()(?![a-z]+:|/)[^)#\s]+")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for path, uri in TOP_PAGES.items():
        files.append(File.generated(config, uri, abs_src_path=str(ROOT / path)))
    linked = {
        _resolved(link, page)
        for page in files.documentation_pages()
        for link in RELATIVE_LINK.findall(page.content_string)
    }
    for path in sorted(linked):
        if _uri(path).startswith("source/") and (ROOT / path).exists():  # MkDocs reports a link to any other
            files.append(
                File.generated(config, _uri(path), content=_listing(path), inclusion=InclusionLevel.NOT_IN_NAV)
            )
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    if page.file.src_uri.startswith("source/"):
        return markdown
    folder = posixpath.dirname(page.file.src_uri) or "."
    return RELATIVE_LINK.sub(lambda link: posixpath.relpath(_uri(_resolved(link[0], page.file)), folder), markdown)


def _resolved(link: str, page: File) -> str:
    """The path in the repository that a link on this page names."""
    folder = "" if page.src_uri in TOP_PAGES.values() else posixpath.join("docs", posixpath.dirname(page.src_uri))
    return posixpath.normpath(posixpath.join(folder, link))


def _uri(path: str) -> str:
    """Where the site has this path of the repository."""
    return path.removeprefix("docs/") if path.startswith("docs/") else TOP_PAGES.get(path, f"source/{path}.md")


def _listing(path: str) -> str:
    """A page with a file's text or a folder's names. The search leaves it out."""
    source = ROOT / path
    if source.is_dir():
        text = "\n".join(sorted(each.name for each in source.iterdir() if each.name != "__pycache__"))
    else:
        text = source.read_text("utf-8")
    return f"---\nsearch:\n  exclude: true\n---\n# `{path}`\n\n````{source.suffix[1:]}\n{text}\n````\n"
