from urllib.parse import urljoin

import pytest
from hypothesis import given, strategies as st

from groundwire._reader.html.markdown import write_markdown
from groundwire._reader.html.tree import parse


def written(html, base=""):
    return write_markdown(parse(html).find("body"), base)


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("<ul><li>a<li>\u200b<li>&nbsp;\u200b<li>b<li>\u200b</ul>", "- a\n- b"),
        ("<ol><li><br>a<li><blockquote>b</blockquote></ol>", "1. a\n2. > b"),
        ("<ul><li><ul><li><ul><li>a<li>b</ul></ul></ul>", "- - - a\n    - b"),
        ("<ul><li>\u200b<p>a</p></ul>", "- a"),
        ("<blockquote><ul><li><br>a<li>\u200b<li>b</ul></blockquote>", "> - a\n> - b"),
        ("<pre>- \n1. \nx</pre>", "```\n- \n1. \nx\n```"),
        ("<ul><li><pre>- \nx</pre></ul>", "- \n  ```\n  - \n  x\n  ```"),
    ],
)
def test_no_bullet_is_left_empty_and_code_is_left_alone(html, markdown):
    assert written(html).replace("\n\n", "\n") == markdown


@given(
    st.lists(st.sampled_from(["../", "./", "a", "b.html", "/", ".", "?q=1", "#x", "%20"]), min_size=1).map(
        "".join
    ),
    st.sampled_from(["https://a.test", "https://a.test/b/c/d.html?x=/y#z", "https://a.test/b//c/"]),
)
def test_relative_links_resolve_as_urljoin_has_them(target, base):
    if not target.startswith(("#", "/")):
        assert written(f'<a href="{target}">word</a>', base) == f"[word]({urljoin(base, target)})"
