"""A post keeps what its author wrote, with a name and a date, and loses what the site put around it."""

import pytest

from groundwire._reader.html import read_html
from tests.core.reading.html.pages import SENTENCES

THREAD = "https://example.com/threads/7"
SUBJECT = "Why is the tide late today?"
NAMES = ("marit", "oskar", "pelle", "ingrid")


def post(number, message=None, *, above="", below="", date=None, name="post"):
    who, message = NAMES[number], message or f"<p>{SENTENCES[number]}</p>"
    return (
        f'<div class="{name}"><div class="side"><div><a href="/members/{who}">{who}</a></div>{above}</div>'
        f'<div class="when">{date or f"May {number + 1}, 2031"}</div>'
        f'<div class="words">{message}</div>{below}</div>'
    )


def read(posts, *, before="", after="", url=THREAD, head=""):
    menu = "".join(f'<a class="to-{n}" href="/{n}">Board {n}</a>' for n in range(50))
    return read_html(
        f"<title>{SUBJECT}</title>{head}<nav>{menu}</nav>{before}<h1>{SUBJECT}</h1>"
        f'<div class="all">{"".join(posts)}</div>{after}',
        url,
    ).content


@pytest.mark.parametrize(
    "extra",
    [
        {"above": "<p>Senior Member</p>"},
        {"above": '<div class="member-stats"><time>Oct 25, 2017</time></div>'},
        {"above": "<div>Joined: Thu Mar 28, 2024 6:02 am</div>"},
        {"above": '<div class="location"><a href="/users/map">Bergen</a></div>'},
        {"above": f"<h3>Re: {SUBJECT}</h3>"},
        {"below": '<div class="post-signature">Fair winds and following seas to all who sail.</div>'},
        {"below": "<p>Please log in or create an account to join the conversation.</p>"},
        {"below": '<p><a href="/users/login">Reply</a></p>'},
    ],
    ids=str,
)
def test_what_the_site_puts_around_a_message_is_left_out(extra):
    plain = read(post(number) for number in range(4))
    assert all(words in plain for words in (*NAMES, *SENTENCES[:4], "May 4, 2031"))
    assert read(post(number, **extra) for number in range(4)) == plain


@pytest.mark.parametrize(
    ("message", "words"),
    [
        ("Ok", "Ok"),
        ("Posts 1 and 2 are wrong.", "are wrong"),
        ('See <a href="https://tables.test/">the tables that the harbour office prints</a>', "office prints"),
        (f"<blockquote><div>{SENTENCES[0]}</div></blockquote>No.", f"> {SENTENCES[0]}\n\nNo."),
        ('<pre><span class="signature">ebb(hours)</span></pre>', "ebb(hours)"),
    ],
)
def test_all_of_a_message_is_kept(message, words):
    assert words in read([post(0), post(1), post(2, message)]).rpartition("---")[2]


def test_a_box_around_a_whole_post_is_no_signature():
    content = read(post(number, name="post with-signature") for number in range(3))
    assert all(sentence in content for sentence in SENTENCES[:3])


def test_the_date_of_a_quotation_starts_no_post():
    quoting = '<div class="message"><blockquote><div>marit on May 1, 2031</div>Late.</blockquote>Yes.</div>'
    assert read([post(0), post(1, quoting)]).count("---") == 2


def test_an_author_who_also_comments_is_still_named_as_the_author():
    comment = (
        '<div class="comment"><p>I should add that it was a neap tide.</p><div>marit May 9, 2031</div></div>'
    )
    assert "[marit]" in read([post(0, below=comment), post(1)]).split("---")[1]


def test_likes_are_a_score():
    assert "12 Likes" in read([post(0, below="<div>12 Likes</div>"), post(1)])


def test_notices_above_the_subject_and_other_threads_below_the_posts_are_left_out():
    posts = [post(number) for number in range(3)]
    notice = "<p>Welcome to our board, which is open to all. Please read the rules before you write here.</p>"
    others = "".join(
        f'<p><a href="/threads/{n}">Where to buy a tide clock, part {n}</a></p>' for n in range(5)
    )
    assert read(posts, before=notice, after=others) == read(posts)


@pytest.mark.parametrize("date", ["· 4y", '<span data-time="1935">21 天</span>'])
def test_answers_are_posts_on_a_page_that_calls_itself_an_article(date):
    buttons = "<nav><a href=/up>Upvote</a></nav><nav><a href=/share>Share</a></nav>"
    posts = (post(number, date=date, name="x7f3", below=buttons) for number in range(4))
    content = read(posts, url="https://example.com/why", head='<meta property="og:type" content="article">')
    for part, who, words in zip(content.split("---")[1:], NAMES, SENTENCES, strict=False):
        assert who in part
        assert words in part
    assert content.count("---") == 4
