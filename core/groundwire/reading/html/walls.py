"""Recognise what sites send instead of a page: challenges, empty shells and login forms.

Each test needs both a sign of the wall and a lack of anything else to read, so that a page which only
mentions or embeds such a thing is let through.
"""

import re

import attrs

from groundwire.errors import LoginRequired, NeedsBrowser, UnreadablePage
from groundwire.reading.document import Document
from groundwire.reading.html.tree import Tree

_REFUSALS = (403, 429, 503)
_SHORT = 1200
_VERY_SHORT = 250
_BARE = 60

_INTERSTITIALS = re.compile(
    rb"_cf_chl_opt|cf-browser-verification|cf-error-details|captcha-delivery\.com|px-captcha"
    rb"|_Incapsula_Resource\?[CS]W[UD]"
    rb"|anubis_challenge|/\.within\.website/x/|sec-if-cpt-container|bm-verify|errors(?:\.|&#46;)edgesuite"
    rb"|AwsWafIntegration\.(?:check|save)|window\.gokuProps|/\.well-known/(?:sgcaptcha|ddos-guard)"
    rb"|sucuri_cloudproxy_js"
    rb"|/errors/validateCaptcha|/_fs-ch-|vercel\.link/security-checkpoint"
)
_CAPTCHAS = re.compile(rb"captcha|turnstile|challenge-platform|KPSDK|_Incapsula_", re.IGNORECASE)
_CHALLENGE_TITLE = re.compile(
    r"(?:just a moment|one moment,? please|attention required"
    r"|access (?:to this page has been )?denied|are you a (?:ro)?bot"
    r"|(?:ro)?bot (?:check|verification)|robot or human|human verification|security check(?:point)?|captcha"
    r"|pardon our interruption|making sure you.re not a bot|checking your browser|client challenge|ddos-guard"
    r"|verify(?:ing)? (?:that )?you(?: are|.re) (?:a )?human|nur einen moment|un instant|un momento"
    r"|请稍候|安全验证|人机验证)"
    r"\W*(?:\| cloudflare)?",
    re.IGNORECASE,
)
_CHALLENGE_TEXT = re.compile(
    r"(?:verify(?:ing)?|confirm|prove|make sure|making sure) (?:that )?you(?: are|.re) (?:a human"
    r"|human|not a (?:ro)?bot)"
    r"|checking (?:your browser|if the site connection is secure)|enable javascript and cookies to continue"
    r"|unusual traffic from your|press (?:&|and) hold|complete the (?:security check|captcha)"
    r"|you have been blocked"
    r"|made us think you were a bot|incapsula incident|(?:enter|type) the characters you see",
    re.IGNORECASE,
)
_ASKS_FOR_SCRIPTS = re.compile(
    r"(?:enable|turn on|activate|requires?|needs?|without|activer|activez|habilit\w+|activa\w*|启用|开启"
    r"|включите)"
    r"\W{0,3}(?:\w+ ){0,2}javascript"
    r"|javascript.{0,30}(?:required|disabled|enabled?|not available|off|aktivier|有効)",
    re.IGNORECASE,
)
_LOADING = re.compile(
    r"^\W*(?:loading|please wait|redirecting|wird geladen|lädt|chargement|cargando|caricamento|carregando"
    r"|загрузка|加载中|正在加载|読み込み中)(?: [\w ]{1,25})?[\s.…!]*$",
    re.IGNORECASE | re.MULTILINE,
)
_ASKS_FOR_LOGIN = re.compile(
    r"(?:log|sign) ?in (?:or \w+ (?:\w+ ){0,2})?to (?:continue|view|see|read|access)"
    r"|(?:login|sign.in|authentication) required"
    r"|(?:must|need to) (?:be )?(?:log|sign)(?:ged|ed)?[ -]?in to (?:continue|view|see|read|access)"
    r"|请先登录|ログインが必要",
    re.IGNORECASE,
)
_LOGIN_TITLE = re.compile(
    r"\W*(?:log|sign)[ -]?(?:in|on)\b|anmeld|connexion|iniciar sesión|登录|ログイン|вход", re.IGNORECASE
)
_MOUNTS = (
    "#root, #app, #__next, #__nuxt, #___gatsby, #svelte, #react-root, app-root, [ng-app], [data-reactroot]"
)
_FOLDED = "[hidden], [style*=none], [id*=hidden], dialog:not([open])"
_LINK = re.compile(r"\[([^\[\]\n]*+)\]\([^\s)\[]*+\)")


@attrs.frozen
class Signs:
    """What a page's markup shows of a wall, noted before scripts and forms are removed."""

    has_script: bool
    has_program: bool
    """Whether a script is more than a few inline statements."""
    has_empty_mount: bool
    has_password: bool
    noscript: str


def note_signs(tree: Tree) -> Signs:
    """Look at the tree as it was parsed."""
    scripts = tree.select("script:not([type*=json])")
    return Signs(
        has_script=bool(scripts),
        has_program=any(script.attr("src") or len(script.text) > 2000 for script in scripts),
        has_empty_mount=any(not mount.text.strip() for mount in tree.select(_MOUNTS)[:5]),
        has_password=any(not field.closest(_FOLDED) for field in tree.select("input[type=password i]")[:5]),
        noscript=" ".join(note.text[:300] for note in tree.find_all("noscript", limit=10)),
    )


def refuse_walls(document: Document, signs: Signs, body: bytes, status: int) -> None:
    """Raise if the document is not the page. The caller reports any other error status."""
    if status >= 400 and status not in _REFUSALS:
        return
    visible = document.visible_text or ""
    if _prose_size(document.content[:4000]) >= _SHORT or (prose := _prose_size(visible[:100_000])) >= _SHORT:
        return
    text = _LINK.sub(r"\1", visible[:100_000])
    if _is_challenge(document.title, text, prose, signs, body[:500_000], refused=status in _REFUSALS):
        raise NeedsBrowser("The site answered with a bot challenge instead of the page. Try another source.")
    if status >= 400:
        return
    if _is_login(document, text, signs):
        raise LoginRequired("The site asks for a login before it shows this page. Try another source.")
    only_menus = not document.content and "| --- |" not in text and prose < _VERY_SHORT
    if _is_shell(text, prose, signs) or (only_menus and signs.has_program):
        raise NeedsBrowser("The page has no content until its JavaScript runs. Try another source.")
    if not text:
        raise UnreadablePage("The page has no text. Try another source.")


def _prose_size(markdown: str) -> int:
    """Count the text outside links, in bytes, so that a Chinese character counts for more than a letter."""
    return len(" ".join(_LINK.sub("", markdown).replace("- ", "").split()).encode())


def _is_challenge(title: str, text: str, prose: int, signs: Signs, body: bytes, *, refused: bool) -> bool:
    titled = bool(_CHALLENGE_TITLE.fullmatch(title))
    worded = bool(_CHALLENGE_TEXT.search(f"{text} {signs.noscript}"))
    if (marker := _INTERSTITIALS.search(body)) and marker[0].decode() not in text:
        return refused or titled or worded or prose < _VERY_SHORT
    has_captcha = len(_CAPTCHAS.findall(body)) > len(_CAPTCHAS.findall(f"{title} {text}".encode()))
    if has_captcha and (
        titled or worded or (prose < _BARE and len(text) < _VERY_SHORT and not signs.has_password)
    ):
        return True
    if refused:
        return worded or (titled and signs.has_script)
    return (titled and worded) or (prose < _VERY_SHORT and (worded or titled) and signs.has_script)


def _is_login(document: Document, text: str, signs: Signs) -> bool:
    size = _prose_size(document.content)
    asks = bool(_ASKS_FOR_LOGIN.search(text))
    if not signs.has_password:
        return asks and size < _VERY_SHORT and len(text) < _SHORT
    has_sentence = any(
        len(line) > 80 or (len(line) > 25 and line.endswith((".", "。"))) for line in text.splitlines()
    )
    return (
        (bool(_LOGIN_TITLE.match(document.title)) and size < _SHORT // 2)
        or (asks and size < _VERY_SHORT)
        or (not has_sentence and len(text) < _VERY_SHORT)
    )


def _is_shell(text: str, prose: int, signs: Signs) -> bool:
    if not text:
        return signs.has_script or bool(_ASKS_FOR_SCRIPTS.search(signs.noscript))
    if not signs.has_script or len(text) > _SHORT:
        return False
    if prose < _VERY_SHORT and (_ASKS_FOR_SCRIPTS.search(text) or _LOADING.search(text)):
        return True
    return prose < _BARE and signs.has_program and signs.has_empty_mount
