"""Know the element in which a documentation generator or a wiki puts a page's own text."""

from groundwire._reader.html.classes import Classes
from groundwire._reader.html.tree import Element, with_text
from groundwire._reader.html.visibility import text_size

_CONTAINERS = (
    "div.body[role=main]", ".rst-content [itemprop=articleBody]",  # Sphinx
    "#furo-main-content", ".bd-article",  # its Furo and PyData themes
    ".md-content__inner",  # Material for MkDocs
    ".theme-doc-markdown",  # Docusaurus
    ".vp-doc", ".theme-default-content",  # VitePress, VuePress
    ".sl-markdown-content",  # Starlight
    ".page > .content > main",  # mdBook
    ".rustdoc #main-content",
    ".apidoc #apicontent",  # Node.js
    ".navheader + div",  # DocBook
    "article.doc",  # Antora
    ".devsite-article-body",
    ".reference-layout > main", ".main-page-content",  # MDN
    "#mw-content-text",  # MediaWiki
)  # fmt: skip
_BOXES = ("div", "main", "article", "section")
_CONTROLS = (
    ".mw-editsection, .mw-jump-link, .mw-cite-backlink, .navbox, .printfooter, #toc.toc, "
    ".portal, .portal-bar, .sister-bar, .reference-layout__toc, .article-footer, .prev-next, "
    ".rustdoc a.src, #copy-path, summary.hideme, .md-feedback, .md-content__button, .copy-button"
)


def known_container(body: Element, classes: Classes) -> Element | None:
    """Return the container, without its generator's controls, if the page has just one and is about it."""
    found = [each for each in classes.select(body, _CONTAINERS) if each.tag in _BOXES]
    if not found or any(found[0] not in each.ancestors for each in found[1:]):
        return None
    container = found[0]
    inside = sum(map(text_size, container.iter_elements("p")))
    outside = sum(map(text_size, body.iter_elements("p"))) - inside
    if outside >= text_size(container):
        return None
    return container.remove(_CONTROLS)


def put_versions_after_names(body: Element) -> None:
    """rustdoc writes "1.8.0" before the method that it dates, where it reads as part of the one above."""
    for version in body.select(".rightside") if body.has_class("rustdoc") else ():
        if isinstance(header := version.parent, Element):
            since = version.select_one(".since")
            line = with_text("p", f"Since {since.text.strip()}" if since else "")
            header.extend([line, *version.select("a.src")])
            version.extract()
