"""A YouTube video: what its page tells the player, and the captions that it offers."""

import html
import re
from collections.abc import Iterator
from typing import Any

from turbohtml import Document as Tree

from groundwire import Document, LoginRequired, NeedsBrowser, UnreadablePage
from groundwire.plugin import Body, Reader, dig, parse_date, parse_html
from groundwire_plugins.sites.markup import count, field, load, on_site, rows

_PLAYER_URL = re.compile(r"https?://[^/]+/(?:embed|shorts|live|v)/(?!videoseries|live_stream)([\w-]+)")
_XML_CUE = re.compile(r'<(text|p) [^<>]*?\b(?:start|t)="([\d.]+)"[^<>]*>(.*?)(?=</?\1\b|\Z)', re.S)
_TAG = re.compile(r"</?(?:s|font|b|i|u|br)\b[^<>]*>")
_SECONDS_APART = 60


class YouTube(Reader):
    def read(self, body: Body) -> Document | None:
        page = _scripts(body.tree)
        player = _variable(page, "ytInitialPlayerResponse")
        if not player and (video := _PLAYER_URL.match(body.url)):
            # An embedded player's page says nothing of the video.
            page = _scripts(parse_html(body.part(_address(body, f"watch?v={video[1]}")) or b"", "utf-8"))
            player = _variable(page, "ytInitialPlayerResponse")
        title, channel, day, description = _from_player(player) or _from_layout(page)
        if not title:
            _refuse_unavailable(player)
            return None

        captions, missing = _captions(player, body)
        date, seconds = parse_date(day), count(field(player, "videoDetails.lengthSeconds"))
        facts = (
            channel and f"Channel: {channel}",
            date and date.date(),
            seconds and f"Length: {_clock(seconds)}",
        )
        blocks = (f"# {title}", " · ".join(str(each) for each in facts if each), description, captions)
        content = "\n\n".join(filter(None, blocks))
        return Document(content=content, title=title, published_at=date, missing=missing)


def _address(body: Body, link: str) -> str:
    """The host for players without cookies serves nothing else."""
    return on_site(body.url.replace("//www.youtube-nocookie.com/", "//www.youtube.com/", 1), link)


def _scripts(tree: Tree) -> str:
    return "\n".join(script.text for script in tree.select("script"))


def _variable(page: str, name: str) -> Any:
    found = re.search(rf"""{name}(?:["']\])?\s*=\s*(?=\{{)""", page)
    return found and load(page, found.end())


def _from_player(player: Any) -> tuple[str, str, str, str] | None:
    details, about = dig(player, "videoDetails"), dig(player, "microformat.playerMicroformatRenderer")
    title, day = field(details, "title"), field(about, "publishDate") or field(about, "uploadDate")
    return (title, field(details, "author"), day, field(details, "shortDescription")) if title else None


def _from_layout(page: str) -> tuple[str, str, str, str]:
    """Under a bot check the player is told nothing, but the page around it is still whole."""
    column = rows(
        _variable(page, "ytInitialData"), "contents.twoColumnWatchNextResults.results.results.contents"
    )
    boxes = {name: box for each in column if isinstance(each, dict) for name, box in each.items()}
    above, below = boxes.get("videoPrimaryInfoRenderer"), boxes.get("videoSecondaryInfoRenderer")
    return (
        "".join(field(run, "text") for run in rows(above, "title.runs")),
        "".join(field(run, "text") for run in rows(below, "owner.videoOwnerRenderer.title.runs")),
        field(above, "dateText.simpleText"),
        field(below, "attributedDescription.content"),
    )


def _refuse_unavailable(player: Any) -> None:
    # The site's reason is not quoted, since an error is not fenced as untrusted.
    status = field(player, "playabilityStatus.status")
    if status == "LOGIN_REQUIRED" and re.search(r"\bbot\b", field(player, "playabilityStatus.reason")):
        raise NeedsBrowser("YouTube sent a bot check in place of the video's details.")
    if status == "LOGIN_REQUIRED":
        raise LoginRequired("The video is unavailable without a login: it may be private or age-restricted.")
    if status not in ("", "OK"):
        raise UnreadablePage("The video is unavailable: it was removed, is blocked here, or never existed.")


def _captions(player: Any, body: Body) -> tuple[str, str | None]:
    """Return the captions under a heading, or why there are none."""
    tracks = _best_first(dig(player, "captions.playerCaptionsTracklistRenderer"))
    if not tracks and field(player, "playabilityStatus.status") not in ("", "OK"):
        return "", "The video is unavailable to this client, so its captions are not shown."
    if not tracks:
        return "", "The page offers no captions, so what is said in the video is not shown."
    for track in tracks[:2]:
        reply = body.part(_address(body, field(track, "baseUrl")))
        if text := _paragraphs(_cues((reply or b"").decode(errors="replace"))):
            kind = "Automatic captions" if field(track, "kind") == "asr" else "Captions"
            return f"## {kind} ({field(track, 'languageCode')})\n\n{text}", None
    why = "could not be loaded" if reply is None else "came back empty, as they often do outside a browser"
    return "", f"The video's captions {why}, so what is said in it is not shown."


def _best_first(offer: Any) -> list[Any]:
    """Put people's captions before automatic ones, and the spoken language before translations."""
    tracks = [track for track in rows(offer, "captionTracks") if field(track, "baseUrl")]
    audio = rows(offer, "audioTracks")[count(field(offer, "defaultAudioTrackIndex")) :][:1]
    index = field(audio[0], "defaultCaptionTrackIndex") if audio else ""
    default = tracks[count(index) :][:1] if index else []
    automatic = [track for track in tracks if field(track, "kind") == "asr"]
    spoken = next(map(_language, automatic if len(automatic) == 1 else default), "en")
    return sorted(tracks, key=lambda t: (field(t, "kind") == "asr", _language(t) != spoken, t not in default))


def _language(track: Any) -> str:
    return field(track, "languageCode").partition("-")[0]


def _cues(reply: str) -> Iterator[tuple[int, str]]:
    """Yield each second and its words, from the formats json3, srv1 and srv3."""
    for event in rows(load(reply), "events"):
        yield count(field(event, "tStartMs")) // 1000, "".join(field(s, "utf8") for s in rows(event, "segs"))
    if re.search("<(?:transcript|timedtext)", reply[:200]):
        for tag, start, markup in _XML_CUE.findall(reply):
            is_srv1 = tag == "text"  # It counts in seconds, and holds HTML that is escaped once more.
            text = html.unescape(_TAG.sub("", html.unescape(markup) if is_srv1 else markup))
            yield count(start) // (1 if is_srv1 else 1000), text


def _paragraphs(cues: Iterator[tuple[int, str]]) -> str:
    paragraphs: list[list[str]] = []
    began = -_SECONDS_APART
    for second, text in cues:
        if said := text.split():
            if second - began >= _SECONDS_APART:
                began = second
                paragraphs.append([f"[{_clock(second)}]"])
            paragraphs[-1] += said
    return "\n\n".join(map(" ".join, paragraphs))


def _clock(seconds: int) -> str:
    hours, minutes = divmod(seconds // 60, 60)
    return f"{hours}:{minutes:02}:{seconds % 60:02}" if hours else f"{minutes}:{seconds % 60:02}"
