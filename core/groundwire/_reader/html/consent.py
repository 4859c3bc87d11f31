"""Recognise a consent wall by its markup, which is the same in every language, or else by its words."""

import re
from itertools import islice

from groundwire._reader.html.tree import Element, Tree, elements_in, text_nodes
from groundwire._reader.html.visibility import text_size

LONGEST_WALL = 6000
"""Characters. A list of purposes and partners can be this long."""

_PLATFORMS = (
    "onetrust", "didomi", "usercentrics", "qc-cmp", "sp_message", "cmpbox", "cmpwrapper", "truste-",
    "iubenda-cs", "cmplz", "osano-cm", "tarteaucitron", "klaro", "cookiebot",
)  # fmt: skip
_NAMES = (*_PLATFORMS, "consent", "cookie", "gdpr", "privacy-gate", "privacy-wall")
_NOTICES = f":is({', '.join(f'[id*={name} i], [class*={name} i]' for name in _NAMES)}):not(html, body)"
_A_NOTICE = re.compile(
    r"consent|gdpr|privacy"
    r"|cookie\w{0,3}[-_]*(?:ban|(?:info)?bar|noti|wall|law|dialog|modal|overlay|pop|gate|layer|hint|pref)"
)
_LINK_BUTTONS = "a:is(:not([href]), [href='#'], [href^=javascript i], [class*=btn i], [class*=button i])"
_DISMISSES = re.compile(r"accept|agree|reject|decline|dismiss|close|(?<![a-z])ok\b", re.I)
_CONTROLS = "button, input:is([type=submit i], [type=button i]), [role=button], a[onclick], iframe"
_TYPED_IN = (
    "textarea, input:is(:not([type]), [type=text i], [type=email i], [type=search i], [type=password i])"
)
_ABOUT_CONSENT = re.compile(r"consent|cookie|gdpr|privacy|datenschutz|zustimm|\btcf|\bcmp\b", re.I)
_CHOICE = re.compile(r"accept|agree|reject|decline|refuse|deny|consent", re.I)
_WAY_BACK = re.compile(
    r"continue|return|redirect|next|done|callback|origin|referr?er|back|target|from|url", re.I
)
_COOKIE_WORDS = (
    "cookie", "eväste", "kakor", "ciastecz", "çerez", "informasjonskaps", "süti", "slapuk", "kolačić",
    "piškot", "sīkdat", "küpsis", "куки", "бисквитк", "クッキー", "쿠키", "คุกกี้", "कुकी",
    "تعريف الارتباط", "עוגיות",
)  # fmt: skip
_PRIVACY = re.compile(
    "|".join(_COOKIE_WORDS) + r"|priva(?:c|t|d)|datenschutz|tracking|confidentialit|vie privée|integritet"
    r"|personal(?:i[sz]ed ad| data)|personenbezogen|données personnelles|datos personales|隐私|プライバシー",
    re.I,
)
_ASSENT = re.compile(
    r"\W*(?:\w+\W+){0,2}(?:(?:accept(?:e[rz]?|eren|era)?|agree|allow|i consent|got it|ok(?:ay)?)\b"
    r"|acept[ao]|accett[ao]|aceit[ao]|akzeptier|akcept|zustimmen|einverstanden|akkoord|godkänn|godta|hyväksy"
    r"|zgadzam|souhlasím|elfogad|kabul et|setuju|đồng ý|принять|принимаю|соглас(?:ен|иться)|αποδοχή"
    r"|موافق|قبول|ยอมรับ|स्वीकार|\w{0,4}(?:同意|接受|동의|수락))",
    re.I,
)
_POLICY = re.compile(r"privacy|datenschutz|polic[yi]|\bterms\b|preferences", re.I)
_LABEL = 40
_OPENING = 600
_EXPLANATION = 60
_FEW = 10


def has_choice_form(tree: Tree) -> bool:
    """Say quickly whether a closer look is worth its cost."""
    return any(map(_is_choice, tree.select("form")[:3]))


def may_be_notice(kept: Element) -> bool:
    """Say quickly whether what was kept as the content lies in a request for consent."""
    texts = islice(text_nodes(kept), _FEW)
    if (text := max(texts, key=lambda each: len(each.data), default=None)) is None:
        return False
    around = (each for each in elements_in(text.ancestors) if each.tag not in ("body", "html"))
    names = " ".join(f"{each.attr('id')} {each.attr('class')}" for each in around).lower()
    return any(name in names for name in _NAMES)


def mentions_cookies(text: str) -> bool:
    """Say quickly whether a text opens as a request for consent may."""
    opening = text[:_OPENING].lower()
    return any(word in opening for word in _COOKIE_WORDS)


def _is_choice(form: Element) -> bool:
    if form.select_one(_TYPED_IN) or not (buttons := form.select(_CONTROLS)[:_FEW]):
        return False
    if _ABOUT_CONSENT.search(f"{form.attr('action')} {form.attr('id')} {form.attr('class')}"):
        return True
    names = " ".join(f"{each.attr(name)}" for each in buttons for name in ("name", "value", "id", "class"))
    return bool(_CHOICE.search(names)) or (len(buttons) > 1 and _leads_back(form))


def _leads_back(form: Element) -> bool:
    return any(
        _WAY_BACK.search(field.attr("name") or "") and (field.attr("value") or "").startswith(("/", "http"))
        for field in form.select("input[type=hidden i]")
    )


def remove_notices(tree: Tree, url: str) -> bool:
    """Take out each request for consent, and say if there was one. Under a banner there is more."""
    body = tree.find("body")
    path, _, query = url.partition("//")[2].partition("/")[2].partition("?")
    if body is None or (_ABOUT_CONSENT.search(path) and not _WAY_BACK.search(query)):
        return False  # the page that was asked for is about this
    body.remove("script, style")
    forms = [form for form in islice(body.iter_elements("form"), _FEW) if _is_choice(form)]
    if forms and not (
        _ABOUT_CONSENT.search(body.html) or any(len(each.select(_CONTROLS)) > 1 for each in forms)
    ):
        forms = []
    boxes = [each for each in body.select(_NOTICES)[:100] if _asks(each)]
    boxes += map(_with_explanation, forms)
    assents = filter(_assents, body.select(f"{_CONTROLS}, a")[:100])
    boxes += filter(None, map(_request_around, islice(assents, _FEW)))
    for box in boxes:
        box.clear()
    return bool(boxes)


def _asks(box: Element) -> bool:
    """A recipe for cookies has the name too, and a whole page may be marked as awaiting consent."""
    names = f"{box.attr('id')} {box.attr('class')}".lower()
    if box.select_one("article, main"):
        return False
    controls = box.select(f"{_CONTROLS}, a")[:100]
    if any(name in names for name in _PLATFORMS):
        return bool(controls)
    if box.select_one(_TYPED_IN):
        return False
    is_on_cookies = ("cookie" in names or mentions_cookies(box.text.strip())) and not box.select_one(
        "pre, code"
    )
    if is_on_cookies and any(
        _assents(each) or _POLICY.search(f"{each.attr('href')} {each.text[:_LABEL]}") for each in controls
    ):
        return True
    is_notice = _A_NOTICE.search(names)
    return any(
        (is_notice and each.matches(f"{_CONTROLS}, {_LINK_BUTTONS}"))
        or _DISMISSES.search(f"{each.attr('id')} {each.attr('class')} {each.attr('onclick')}")
        for each in controls
    )


def _assents(control: Element) -> bool:
    label = (control.attr("value") or "" if control.tag == "input" else control.text).strip()
    return len(label) < _LABEL and bool(_ASSENT.match(label))


def _request_around(control: Element) -> Element | None:
    """Return the least part of the page around an "Accept" that says something, if that is about privacy."""
    for box in islice(elements_in(control.ancestors), _FEW):
        if box.tag in ("html", "article") or box.select_one("article, pre, code"):
            return None
        if (size := text_size(box) - sum(map(text_size, box.select("button, a")))) > _LABEL // 2:
            opening = (box.select_one("p, li") or box).text.strip()[:_OPENING]
            return box if size < LONGEST_WALL // 3 and _PRIVACY.search(opening) else None
    return None


def _with_explanation(form: Element) -> Element:
    """Return the least part of the page that holds the form and says what it is for."""
    for box in (form, *islice(form.ancestors, _FEW)):
        if not isinstance(box, Element) or box.closest("article") or box.select_one("article"):
            return form
        labels = sum(map(text_size, box.select("button, a, select")))
        if (size := text_size(box) - labels) > _EXPLANATION or box.tag == "body":
            is_whole_page = box.matches("body, main") or box.select_one("h1")
            most = LONGEST_WALL if _leads_back(form) or not is_whole_page else LONGEST_WALL // 5
            return box if size < most else form
    return form
