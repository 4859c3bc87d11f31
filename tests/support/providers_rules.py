"""The terms in which a search service's API is described."""

import re
from typing import ClassVar

KEY = "test-key-0123456789abcdef"
DAY = r"\d{4}-\d\d-\d\d"
BAD_GATEWAY = (502, "<html><h1>502 Bad Gateway</h1></html>")


class Refusal(Exception):
    """Holds the status, the body and perhaps the headers of an error reply."""


def text(pattern):
    return lambda value: isinstance(value, str) and re.fullmatch(pattern, value, re.DOTALL)


def number(low, high):
    return lambda value: type(value) is int and low <= value <= high


def items(most, rule):
    return lambda value: isinstance(value, list) and 0 < len(value) <= most and all(map(rule, value))


def fields(**rules):
    """An object with some of these fields, no other, and no null."""
    return lambda value: isinstance(value, dict) and all(n in rules and rules[n](v) for n, v in value.items())


def flag(value):
    return isinstance(value, bool)


def domains(most):
    return items(most, text(r"[a-z0-9.-]+"))


def stamp(hit, form="%Y-%m-%dT%H:%M:%S"):
    return hit.published_at and hit.published_at.strftime(form)


class Vendor:
    method = "POST"
    settings: ClassVar = {"api_key": KEY}
    credentials: ClassVar = {"Authorization": f"Bearer {KEY}"}

    def accept(self, seen):
        """Return the text and the count that were asked for, or raise the vendor's refusal."""
        if seen.path not in self.paths or seen.method != self.method:
            raise Refusal(404, "Not Found")
        if not self.knows(seen.headers):
            raise Refusal(*self.errors.get("bad_key", [(401, "Unauthorized")])[0])
        if self.method == "POST":
            self.require(seen.headers.get("Content-Type") == "application/json")
        sent = seen.json if self.method == "POST" else seen.query
        self.require(self.paths[seen.path](sent))
        try:
            return self.read(sent)
        except KeyError:
            raise Refusal(*self.errors["bad_request"][0]) from None

    def knows(self, headers):
        return all(headers.get(name) == value for name, value in self.credentials.items())

    def respond(self, seen, hits):
        return 200, self.reply(seen, hits)

    def require(self, condition):
        if not condition:
            raise Refusal(*self.errors.get("bad_request", [(400, "Bad Request")])[0])

    def rate_headers(self, rate):
        return {}

    def one_list_only(self, sent, *names):
        self.require(sum(name in sent for name in names) < 2)
