import pytest

from groundwire.errors import LoginRequired, NeedsBrowser, UnreadablePage
from tests.core.reading.html.pages import PROSE, SENTENCES, fetch, in_template, page

APP = '<script src="/app.js"></script>'
FORM = '<form>Email <input> Password <input type="password"><button>Sign in</button></form>'
CHALLENGES = [
    page(
        "<noscript>Enable JavaScript and cookies to continue</noscript>"
        "<script>window._cf_chl_opt={}</script>",
        "<title>Just a moment...</title>",
    ),
    page(
        "<p>Please enable JS and disable any ad blocker</p>"
        '<script src="//ct.captcha-delivery.com/c.js"></script>'
    ),
    page('<div id="px-captcha"></div><p>Press &amp; Hold to confirm you are a human (and not a bot).</p>'),
    page(
        "<h1>Access Denied</h1><p>https&#58;&#47;&#47;errors&#46;edgesuite&#46;net&#47;18.1</p>",
        "<title>Access Denied</title>",
    ),
    page(
        "<h1>Making sure you're not a bot!</h1>"
        '<script id="anubis_challenge" type="application/json">{}</script>'
    ),
    page('<p>Please verify that you are human.</p><div class="g-recaptcha"></div>'),
    page("<h1>Checking your browser before accessing example.com</h1>", "<title>Just a moment...</title>"),
    page("<h1>Access Denied</h1><p>Reference #18.2d351ab8</p>", "<title>Access Denied</title>"),
    page("Your support ID is: 123", "<title>Request Rejected</title>"),
    page('<p>Vahvista alla.</p><div class="h-captcha"></div>'),
]


@pytest.mark.parametrize("status", [200, 403, 429, 503])
@pytest.mark.parametrize("html", CHALLENGES)
def test_a_challenge_is_refused(html, status):
    with pytest.raises(NeedsBrowser, match="challenge"):
        fetch(html, status=status)


@pytest.mark.parametrize(
    "body",
    [
        f'<div id="root"></div>{APP}',
        f'<noscript>You need to enable JavaScript to run this app.</noscript><div id="root"></div>{APP}',
        f'<div id="app">Loading…</div>{APP}',
        f'<nav><a href="/">Home</a> <a href="/a">About</a></nav>'
        f'<div id="root"></div><footer>© Harbour</footer>{APP}',
        f"<p>This site requires JavaScript.</p>{APP}",
        "<p>Please enable JavaScript to view this page.</p>",
        f'<div id="app">로딩 중...</div>{APP}',
        f"<p>Loading, please wait...</p>{APP}",
        f"<h1>Harbour</h1><main></main><footer>Run by the harbour trust since 1850.</footer>{APP}",
        f'<div id="root"></div><div class="cookie-bar">Käytämme evästeitä tällä sivustolla.</div>{APP}',
        '<div id="app"><h1>{{ title }}</h1><p>{{ body }}</p></div>' + APP,
    ],
)
def test_a_shell_is_refused(body):
    with pytest.raises(NeedsBrowser, match="JavaScript"):
        fetch(page(body))


@pytest.mark.parametrize(
    "html",
    [
        page(FORM),
        page(f"<h1>Tervetuloa</h1><p>Kirjaudu sisään nähdäksesi sisällön.</p>{FORM}"),
        page('<p>Use your account.</p><input type="email">', "<title>Harbour - Sign in</title>"),
        page('<h1>Log in</h1><a href="/sso">Continue with SSO</a>', "<title>Log in | Harbour</title>"),
        page("<h1>Story</h1><p>Subscribe to continue reading.</p>"),
        page(f"<h1>Welcome back</h1>{FORM}", "<title>Sign in · Harbour</title>"),
        page('<p>You must be logged in to view this page.</p><a href="/login">Log in</a>'),
    ],
)
def test_a_login_wall_is_refused(html):
    with pytest.raises(LoginRequired):
        fetch(html)


@pytest.mark.parametrize("html", ["", page('<img src="a.png">'), page("<p hidden>Nothing shows.</p>")])
def test_a_page_without_text_is_refused(html):
    with pytest.raises(UnreadablePage, match="no text"):
        fetch(html)


@pytest.mark.parametrize(
    ("html", "text"),
    [
        (page("<p>OK</p>"), "OK"),
        (page(f"<p>The harbour is closed today.</p>{APP}"), "closed today"),
        (
            page(f"<p>The harbour is closed today.</p><noscript>Please enable JavaScript.</noscript>{APP}"),
            "closed today",
        ),
        (
            page(f"<h1>Notice</h1><p>The harbour is closed today for dredging.</p><aside>{FORM}</aside>"),
            "closed today",
        ),
        (page(f"<header>{FORM}</header><main><h1>Club</h1><p>Next meeting: 4 May</p></main>"), "4 May"),
        (
            page(
                '<p>All is well.</p><script src="/cdn-cgi/challenge-platform/scripts/jsd/main.js"></script>'
            ),
            "well",
        ),
        (page(f'<h1>Contact</h1><p>Call 555-0100.</p><div class="g-recaptcha"></div>{APP}'), "555"),
        (f"<title>A</title><noscript>Please enable JavaScript</noscript><p>It is out.</p>{APP}", "It is out"),
        (page(f"<main><p>We meet on 4 May.</p></main>{FORM}"), "4 May"),
        (page("<h1>Login</h1><pre>tides login</pre>", "<title>Login - Docs</title>"), "tides login"),
        (page(f"<p>Loading times fell by half</p>{APP}"), "half"),
        (page(f"<h1>Loading dock hours</h1><p>Monday to Friday.</p>{APP}"), "Monday"),
        (page(f'<p>Avoinna arkisin.</p><div id="app"></div>{APP}'), "Avoinna"),
        (page(f"<h1>How to enable JavaScript</h1><p>Tick the box.</p>{APP}"), "Tick"),
        (page(f"<h1>Just a moment</h1><p>A short poem.</p>{APP}", "<title>Just a moment</title>"), "poem"),
        (page(f'{PROSE}{FORM}<div class="g-recaptcha"></div>{APP}'), SENTENCES[0]),
        (
            in_template(f"{PROSE}<p>A captcha says: verify you are human, and sets _cf_chl_opt.</p>{APP}"),
            "A captcha says",
        ),
        (page(f"<h1>Loading</h1>{PROSE}{APP}", "<title>Just a moment</title>"), SENTENCES[0]),
        (page('<a href="/a.txt">a.txt</a><br><a href="/b.txt">b.txt</a>'), "b.txt"),
    ],
)
def test_a_real_page_is_returned(html, text):
    assert text in fetch(html).content


@pytest.mark.parametrize(
    ("body", "status"), [("<h1>Forbidden</h1>", 403), ("", 503), (FORM, 401), (APP, 404)]
)
def test_other_errors_are_left_to_the_caller(body, status):
    assert fetch(page(body), status=status).title == "Tides"
