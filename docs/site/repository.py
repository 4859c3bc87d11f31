"""A MkDocs hook that lets one link work both in the repository and on the site.

The README and the changelog become pages, and so does each source file or folder that a page links to.
"""

import os
import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File, InclusionLevel

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
OUTSIDE = {"index.md": ROOT / "README.md", "changelog.md": ROOT / "CHANGELOG.md"}

CODE_OR_LINK = re.compile(r"(?s)```.*?```|`[^`\n]*`|(?<=\]\()(?!\w+:)(?P<path>[^)#\s]+)")


def page_of(target):
    """Return a file's place on the site, or None if it does not exist, which the build then reports."""
    if not target.exists():
        return None
    if target.is_relative_to(DOCS) and target.suffix in {".md", ".png", ".svg"}:
        return target.relative_to(DOCS).as_posix()
    listing = f"source/{target.relative_to(ROOT).as_posix().lstrip('.')}.md"
    return next((page for page, source in OUTSIDE.items() if source == target), listing)


def targets(source):
    paths = CODE_OR_LINK.findall(source.read_text(encoding="utf-8"))
    return {(source.parent / path).resolve() for path in paths if path}


def listing(target):
    text = f"# `{target.relative_to(ROOT).as_posix()}`\n\n"
    for file in sorted(target.iterdir()) if target.is_dir() else [target]:
        if file.is_file():
            text += f"## `{file.name}`\n\n" if target.is_dir() else ""
            text += f"`````{file.suffix[1:] or 'text'}\n{file.read_text(encoding='utf-8')}`````\n\n"
    return f"---\nsearch: {{exclude: true}}\n---\n{text}"


def on_files(files, config):
    sources = [*OUTSIDE.values(), *(Path(file.abs_src_path) for file in files.documentation_pages())]
    for page, source in OUTSIDE.items():
        files.append(File.generated(config, page, abs_src_path=os.fspath(source)))
    for target in sorted(set().union(*map(targets, sources))):
        if (page := page_of(target) or "").startswith("source/"):
            hidden = InclusionLevel.NOT_IN_NAV
            files.append(File.generated(config, page, content=listing(target), inclusion=hidden))


def on_page_markdown(markdown, page, **_):
    def on_site(found):
        target = found["path"] and page_of((Path(page.file.abs_src_path).parent / found["path"]).resolve())
        return posixpath.relpath(target, posixpath.dirname(page.file.src_uri) or ".") if target else found[0]

    return CODE_OR_LINK.sub(on_site, markdown) if page.file.abs_src_path else markdown
