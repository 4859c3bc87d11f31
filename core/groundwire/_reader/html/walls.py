"""Recognise what sites send instead of a page: challenges, empty shells and login forms.

Each test needs both a sign of the wall and a lack of anything else to read, so that a page which only
mentions or embeds such a thing is let through.
"""

import re
from itertools import islice

import attrs

from groundwire._reader.html.labels import WRITTEN_LABELS
from groundwire._reader.html.tree import Element, Tree
from groundwire._reader.html.visibility import has_text
from groundwire._text.links import MARKDOWN_LINK, without_links
from groundwire._types.documents import Document
from groundwire.errors import LoginRequired, NeedsBrowser, UnreadablePage

SHELL = "The page has no content until its JavaScript runs. Try another source."

_REFUSALS = (403, 429, 503)
_SHORT = 1200
_SAMPLE = 20_000
_VERY_SHORT = 250
_BARE = 60
_TRAILING_OFF = ("...", "…")

_INTERSTITIALS = re.compile(
    rb"_cf_chl_opt|cf-browser-verification|cf-error-details|captcha-delivery\.com|px-captcha"
    rb"|_Incapsula_Resource\?[CS]W[UD]"
    rb"|anubis_challenge|/\.within\.website/x/|sec-if-cpt-container|bm-verify|errors(?:\.|&#46;)edgesuite"
    rb"|AwsWafIntegration\.(?:check|save)|window\.gokuProps|/\.well-known/(?:sgcaptcha|ddos-guard)"
    rb"|sucuri_cloudproxy_js"
    rb"|/errors/validateCaptcha|/_fs-ch-|vercel\.link/security-checkpoint"
    rb"|<form\b[^<>]{0,200}action=[^\s<>]{0,100}[Cc]aptcha"
)
_GUARDS = (b"captcha", b"turnstile", b"challenge-platform", b"kpsdk", b"_incapsula_")
"""Sites load these on ordinary pages too."""
_CAPTCHA_BOX = re.compile(
    rb"<(?:div|iframe|img|input|form)\b[^<>]{0,300}(?:captcha|turnstile)", re.IGNORECASE
)
_IDIOMS = (
    r"just a moment|one moment,? please|attention required|nur einen moment|un instant|un momento|请稍候"
    r"|access (?:to this page has been )?denied|request (?:rejected|blocked)|captcha"
)
_IDIOM = re.compile(_IDIOMS, re.IGNORECASE)
_CHALLENGE_TITLE = re.compile(
    rf"(?:{_IDIOMS}|are you a (?:ro)?bot"
    r"|(?:ro)?bot (?:check|verification)|robot or human|human verification|security check(?:point)?"
    r"|pardon our interruption|making sure you.re not a bot|checking your browser|client challenge|ddos-guard"
    r"|verify(?:ing)? (?:that )?you(?: are|.re) (?:a )?human|\w{0,6}(?:安全|人机)验证)"
    r"\W*(?:\| cloudflare)?",
    re.IGNORECASE,
)
_INCIDENT = re.compile(r"(?:\bID|reference)\b[^\d\n]{0,12}\d", re.IGNORECASE)
_EXPLAINS = re.compile(r"(?:how (?:to|do)|what (?:is|are))\b", re.IGNORECASE)
_CHALLENGE_TEXT = re.compile(
    r"(?:verify(?:ing)?|confirm|prove|make sure|making sure) (?:that )?you(?: are|.re) (?:a human"
    r"|human|not a (?:ro)?bot)"
    r"|checking (?:your browser|if the site connection is secure)|enable javascript and cookies to continue"
    r"|unusual traffic from your|press (?:&|and) hold|complete the (?:security check|captcha)"
    r"|you have been blocked|requested url was rejected|完成验证后"
    r"|made us think you were a bot|incapsula incident|(?:enter|type) the characters you see",
    re.IGNORECASE,
)
_ASKS_FOR_SCRIPTS = re.compile(
    r"(?:enable|turn on|activate|requires?|needs?|without|activer|activez|habilit\w+|activa\w*|启用|开启"
    r"|включите)"
    r"\W{0,3}(?:\w+ ){0,2}javascript"
    r"|javascript.{0,30}(?:required|disabled|enabled?|not available|off|aktivier|有効)"
    r"|browser is (?:not |no longer |un)supported",
    re.IGNORECASE,
)
_LOADING = re.compile(
    r"\W*(?:loading|please wait|redirecting|wird geladen|lädt|chargement|cargando|caricamento|carregando"
    r"|laden|laddar|ładowanie|yükleniyor|로딩 ?중"
    r"|загрузка|加载中|正在加载|読み込み中)(?P<what>,? [\w ]{1,25})?[\s.…!]*",
    re.IGNORECASE,
)
_UNFILLED = re.compile(r"\{\{[^{}]{1,80}\}\}")
_ASKS_FOR_LOGIN = re.compile(
    r"(?:log|sign) ?in (?:or \w+ (?:\w+ ){0,2})?to (?:continue|view|see|read|access)"
    r"|(?:login|sign.in|authentication) required"
    r"|(?:must|need to) (?:be )?(?:log|sign)(?:ged|ed)?[ -]?in to (?:continue|view|see|read|access)"
    r"|(?:subscribe|register) to (?:continue|keep) reading|请先登录|ログインが必要",
    re.IGNORECASE,
)
_LOGIN = r"(?:log|sign)[ -]?(?:in|on)\b|anmeld\w*|connexion|iniciar sesión|登录|ログイン|로그인|вход"
_LOGIN_TITLE = re.compile(rf"\W*(?:{_LOGIN})", re.IGNORECASE)
_ONLY_LOGIN_TITLE = re.compile(rf"(?:.* [-|·–—] )?(?:{_LOGIN})(?: [-|·–—] .*| to .*)?", re.IGNORECASE)
_MOUNTS = (
    "[id]:is(#root, #app, #__next, #__nuxt, #___gatsby, #svelte, #react-root, #main, #content), "
    "main, app-root, [ng-app], [data-reactroot]"
)
_FOLDED = "[hidden], [style*=none], [id*=hidden], dialog:not([open])"
_LANDMARKS = ("header", "nav", "aside", "footer")
BESIDE = f"{', '.join(_LANDMARKS)}, [role=banner], #header, .header, #sidebar, .sidebar, .widget, .modal"
_NOTICES = "div:is([class*=cookie i], [id*=cookie i], [class*=consent i], [id*=consent i])"
_FIELDS = f"input:is(:not([type]), [type=text i], [type=email i], [type=tel i]):not(:is({BESIDE}) *)"
_LINK = re.compile(MARKDOWN_LINK)
_INFORMS = re.compile(r"\d|[.!?。！？؟।]$")
_NOT_LETTERS = re.compile(r"\W+")
_FEW = 5
_FEW_BLOCKS = 40


@attrs.frozen
class Signs:
    """What a page's markup shows of a wall, noted before scripts and forms are removed."""

    has_script: bool
    has_program: bool
    """Whether a script is more than a few inline statements."""
    has_empty_mount: bool
    has_password: bool
    """Whether a password is asked for in the page's own part, not in a box beside it."""
    has_field: bool
    noscript: str
    has_spilt_noscript: bool
    """Whether the text may open with a `<noscript>` of the head, which a parser moves to the body."""
    furniture: str
    """The text of a small page's header, footer, menus and cookie notice."""


@attrs.frozen
class _Wording:
    """What a short page says."""

    title: str
    text: str
    prose: int
    lines: list[str]
    """The page's own lines, without its links and furniture."""
    statements: list[str]
    """Those that tell the reader something, unlike a heading or a label."""

    @property
    def is_article(self) -> bool:
        return bool(self.statements) and self.lines[0].startswith("#")

    @property
    def explains(self) -> bool:
        """Whether a wall's words would be the page's subject."""
        return self.is_article and bool(_EXPLAINS.match(self.lines[0].lstrip("# ")))


def note_signs(tree: Tree) -> Signs:
    """Look at the tree as it was parsed."""
    scripts = [each for each in tree.iter_elements("script") if "json" not in (each.attr("type") or "")]
    passwords = (
        each for each in tree.iter_elements("input") if (each.attr("type") or "").lower() == "password"
    )
    notes = list(islice(tree.iter_elements("noscript"), 10))
    is_small = not any(islice(tree.iter_elements(("p", "li")), _FEW_BLOCKS, None))
    furniture = [*tree.iter_elements(_LANDMARKS), *tree.select(_NOTICES)] if is_small else []
    is_preloaded = is_small and tree.select_one("link[rel=modulepreload], link[as=script]") is not None
    return Signs(
        has_script=bool(scripts) or is_preloaded,
        has_program=is_preloaded or any(script.attr("src") or len(script.text) > 2000 for script in scripts),
        has_empty_mount=any(map(_awaits_content, tree.select(_MOUNTS)[:_FEW])),
        has_password=any(map(_bars_the_way, islice(passwords, _FEW))),
        has_field=is_small and tree.select_one(_FIELDS) is not None,
        noscript=" ".join(note.text[:300] for note in notes),
        has_spilt_noscript=any(note.matches("head > :last-child") for note in notes),
        furniture=" ".join(
            each.text[:_SHORT]
            for each in furniture[:20]
            if not each.closest("main, article") and not each.find("h1")
        ),
    )


def _awaits_content(mount: Element) -> bool:
    """Whether it is empty or, in any language, holds only a few words that trail off."""
    texts = list(islice(mount.stripped_strings, 2))
    return not texts or (len(texts) == 1 and len(texts[0]) < _BARE // 2 and texts[0].endswith(_TRAILING_OFF))


def _bars_the_way(password: Element) -> bool:
    if password.closest(f"{_FOLDED}, :is({BESIDE}):not(body, main *)"):
        return False
    body = password.closest("body")
    main = body.find("main") if body else None
    return main is None or main in password.ancestors or not has_text(main)


def may_be_wall(markdown: str, prose: float = 0) -> bool:
    """Whether a page has too little text, in this part or counted elsewhere as `prose`, to rule one out."""
    if prose >= _SHORT:
        return False
    opening = markdown[: markdown.find("\n\n", 2 * _SHORT, _SAMPLE) + 1]  # That is usually enough to tell.
    return all(prose_size(WRITTEN_LABELS.sub("", each)) < _SHORT for each in (opening, markdown[:_SAMPLE]))


def refuse_walls(document: Document, whole: str, signs: Signs, body: bytes, status: int) -> None:
    """Raise for a challenge or a login. The caller reports any other error status."""
    if status >= 400 and status not in _REFUSALS:
        return
    # A wall may have a logo and a long menu of languages.
    visible = WRITTEN_LABELS.sub("", whole[:100_000]).strip()
    if (prose := prose_size(visible)) >= _SHORT:
        return
    page = _read_wording(document.title, visible, prose, signs)
    if _is_challenge(page, signs, body[:500_000], refused=status in _REFUSALS):
        raise NeedsBrowser("The site answered with a bot challenge instead of the page. Try another source.")
    if status >= 400:
        return
    if _is_login(page, signs, prose_size(document.content)):
        raise LoginRequired("The site asks for a login before it shows this page. Try another source.")


def why_empty(document: Document, whole: str, signs: Signs) -> UnreadablePage | None:
    """Return the error for a shell or a page without text, whose content may yet be found."""
    visible = WRITTEN_LABELS.sub("", whole[:100_000]).strip()
    if (prose := prose_size(visible)) >= _SHORT:
        return None
    page = _read_wording(document.title, visible, prose, signs)
    only_menus = not (document.content or page.statements or "| --- |" in page.text) and prose < _VERY_SHORT
    if _is_shell(page, signs) or (only_menus and signs.has_program):
        return NeedsBrowser(SHELL)
    return None if whole else UnreadablePage("The page has no text. Try another source.")


def is_interstitial(body: bytes) -> bool:
    """Whether it has the markup of a vendor's challenge."""
    return bool(_INTERSTITIALS.search(body, 0, 500_000))


def statements(markdown: str) -> list[str]:
    """Return the lines that tell the reader something, unlike a heading, a label or a placeholder."""
    lines = map(str.strip, _LINK.sub("", markdown[:_SAMPLE]).splitlines())
    return [line for line in lines if _is_statement(line) and "©" not in line and not _is_filler(line)]


def has_placeholder(markdown: str) -> bool:
    """Whether a line of a text without code says that something is being loaded."""
    lines = (line.strip() for line in markdown[:_SAMPLE].splitlines() if 2 < len(line) < _BARE)
    return any(line and _is_filler(line) for line in lines) and "```" not in markdown


def _read_wording(title: str, markdown: str, prose: int, signs: Signs) -> _Wording:
    furniture = _NOT_LETTERS.sub("", signs.furniture)
    lines = [
        line.strip()
        for line in _LINK.sub("", markdown).splitlines()
        if _NOT_LETTERS.sub("", line) not in furniture and "©" not in line
    ]
    return _Wording(title, without_links(markdown), prose, lines, list(filter(_is_statement, lines)))


def _is_statement(line: str) -> bool:
    if line.startswith("#"):
        return False
    return len(line) > _BARE or (bool(_INFORMS.search(line)) and not line.endswith(_TRAILING_OFF))


def prose_size(markdown: str) -> int:
    """Count the text outside links, in bytes, so that a Chinese character counts for more than a letter."""
    return len(" ".join(_LINK.sub("", markdown).replace("- ", "").split()).encode())


def _is_challenge(page: _Wording, signs: Signs, body: bytes, *, refused: bool) -> bool:
    titled = bool(_CHALLENGE_TITLE.fullmatch(page.title))
    worded = bool(_CHALLENGE_TEXT.search(f"{page.text} {signs.noscript}"))
    is_very_short = page.prose < _VERY_SHORT
    if not (refused or titled or worded or is_very_short):
        return False
    if (marker := _INTERSTITIALS.search(body)) and marker[0].decode() not in page.text:
        return True
    if titled and _INCIDENT.search(page.text):
        return True
    if not refused and page.explains:
        return False
    if not (refused or worded) and page.is_article and _IDIOM.fullmatch(page.title):
        titled = bool(_CAPTCHA_BOX.search(body))
    is_guarded = _count_guards(body) > _count_guards(f"{page.title} {page.text}".encode())
    if is_guarded and (titled or worded or _is_bare_captcha(page, signs, body, refused=refused)):
        return True
    if refused:
        return worded or (titled and signs.has_script)
    return (titled and worded) or (is_very_short and (worded or titled) and signs.has_script)


def _count_guards(text: bytes) -> int:
    return sum(map(text.lower().count, _GUARDS))


def _is_bare_captcha(page: _Wording, signs: Signs, body: bytes, *, refused: bool) -> bool:
    if page.prose >= _BARE or len(page.text) >= _VERY_SHORT or signs.has_password:
        return False
    is_blank = not page.text and not signs.has_empty_mount
    return refused or is_blank or (not page.is_article and bool(_CAPTCHA_BOX.search(body)))


def _is_login(page: _Wording, signs: Signs, content: int) -> bool:
    asks = content < _VERY_SHORT and bool(_ASKS_FOR_LOGIN.search(page.text))
    if signs.has_password and (asks or (content < _SHORT // 2 and _LOGIN_TITLE.match(page.title))):
        return True
    if content >= _VERY_SHORT or len(page.text) >= _SHORT or "```" in page.text:
        return False
    if signs.has_password:
        return prose_size(" ".join(page.statements)) < _VERY_SHORT
    return asks or (
        bool(_ONLY_LOGIN_TITLE.fullmatch(page.title[:200])) and (signs.has_field or not page.statements)
    )


def _is_shell(page: _Wording, signs: Signs) -> bool:
    if not page.text:
        return signs.has_script or bool(_ASKS_FOR_SCRIPTS.search(signs.noscript))
    if len(page.text) > _SHORT or page.explains:
        return False
    size = prose_size(" ".join(page.lines))
    waiting = [
        line
        for line in page.lines
        if _ASKS_FOR_SCRIPTS.search(line) or (signs.has_script and _is_filler(line))
    ]
    says_nothing = set(page.statements) <= set(waiting)
    if waiting and size < _VERY_SHORT:
        return says_nothing or (
            signs.has_script and waiting[0] == page.lines[0] and not signs.has_spilt_noscript
        )
    return signs.has_program and signs.has_empty_mount and size < _BARE and says_nothing


def _is_filler(line: str) -> bool:
    """Whether a line only holds a place, as "Loading maps..." does and "Loading dock hours" does not."""
    if loading := _LOADING.fullmatch(line):
        words = len((loading["what"] or "").strip(",").split())
        return words <= (0 if line[0] == "#" else 2) or line.endswith(_TRAILING_OFF)
    return bool(_UNFILLED.fullmatch(line.lstrip("#- ")))
