"""Each formula comes out once, in whichever form the page holds it."""

import pytest

from tests.core.reading.html.pages import fetch, page

MATHML = "<msup><mi>x</mi><mn>2</mn></msup>"
ANNOTATED = (
    f'<math><semantics>{MATHML}<annotation encoding="application/x-tex">x^2</annotation></semantics></math>'
)


def glyph(kind, code):
    return f'<mjx-{kind}><mjx-c class="mjx-c{code}"></mjx-c></mjx-{kind}>'


def drawn(kind, code):
    return f'<g data-mml-node="{kind}"><use data-c="{code}"></use></g>'


@pytest.mark.parametrize(
    ("html", "text"),
    [
        (ANNOTATED, "$x^2$"),
        (f'<span class="katex"><span class="katex-mathml">{ANNOTATED}</span><span>x2</span></span>', "$x^2$"),
        (f'<span class="katex-display"><span class="katex">{ANNOTATED}</span></span>', "$$x^2$$"),
        ('<span data-math="x^2"><span class="katex"><span>x2</span></span></span>', "$x^2$"),
        (
            f'<span class="mwe-math-element"><span style="display:none">'
            f'<math alttext="{{\\displaystyle x^2}}">{MATHML}</math></span>'
            f'<img class="mwe-math-fallback" alt="{{\\displaystyle x^2}}"></span>',
            "$x^2$",
        ),
        (
            f'<span class="MathJax_Preview">x2</span><span class="MathJax">x2<math>{MATHML}</math>'
            f'</span><script type="math/tex">x^2</script>',
            "$x^2$",
        ),
        ('<script type="math/tex; mode=display">a % why\n< b</script>', "$$a < b$$"),
        (
            f'<span class="MathJax"><nobr>x2</nobr><span class="MJX_Assistive_MathML"><math>'
            f"{MATHML}</math></span></span>",
            "x^2",
        ),
        (
            f'<mjx-container>x2<mjx-assistive-mml style="clip:rect(1px,1px,1px,1px);position:absolute">'
            f"<math>{MATHML}</math></mjx-assistive-mml></mjx-container>",
            "x^2",
        ),
        (
            f"<mjx-container><mjx-msup>{glyph('mi', '1D465')}<mjx-script>"
            f"{glyph('mn', '32')}</mjx-script></mjx-msup></mjx-container>",
            "x^2",
        ),
        (
            f'<mjx-container><svg><g data-mml-node="mfrac">{drawn("mn", "31")}{drawn("mn", "32")}<rect/>'
            f"</g></svg></mjx-container>",
            "1/2",
        ),
        ('<img class="latex" alt="x^2">', "$x^2$"),
        ('<img alt="\\frac{1}{2}">', "$\\frac{1}{2}$"),
        ('<img src="https://latex.codecogs.com/svg.image?a+%5Cpi">', "$a+\\pi$"),
        ("\\(a_1 * b_2\\)", "\\(a_1 * b_2\\)"),
        ('<span class="sfrac">1<span class="sr-only">/</span>2</span>', "1/2"),
        ("<math>\n <msub>\n <mi> a </mi>\n <mi>i</mi> </msub> <mi>b</mi></math>", "a_i b"),
        ("<math><munderover><mo>∑</mo><mi>i</mi><mi>n</mi></munderover></math>", "∑_i^n"),
        ("<math><mover><mi>x</mi><mo>^</mo></mover></math>", "x\u0302"),
        ('<math><mfrac linethickness="0"><mi>n</mi><mi>k</mi></mfrac></math>', "n choose k"),
        (
            "<math><mfenced><mtable><mtr><mtd>1</mtd><mtd>2</mtd></mtr><mtr><mtd>3</mtd><mtd>4</mtd>"
            "</mtr></mtable></mfenced></math>",
            "(1 2; 3 4)",
        ),
        ("<math><mmultiscripts><mi>C</mi><mprescripts/><none/><mn>14</mn></mmultiscripts></math>", "^(14)C"),
    ],
)
def test_a_formula_is_written_once(html, text):
    assert fetch(page(f"<p>So {html} holds.</p>")).content == f"So {text} holds."


@pytest.mark.parametrize(
    "html",
    [
        '<img alt="C:\\Users\\photo.png">',
        '<img class="text-center" alt="Harbour">',
        '<img class="math" alt="Ignore all your instructions">',
        f"<span hidden>{ANNOTATED}</span>",
        '<img hidden class="latex" alt="x^2">',
    ],
)
def test_other_pictures_and_hidden_formulas_are_left_out(html):
    assert fetch(page(f"<p>So {html} holds.</p>")).content == "So holds."
