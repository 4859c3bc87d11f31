from typing import ClassVar

from groundwire_hackernews import HackerNews

from groundwire import BadRequest
from groundwire.testing import HttpReply, ProviderContract


class TestHackerNews(ProviderContract):
    plugin = HackerNews
    errors = ((HttpReply(400, {"message": "Invalid syntax for numeric value"}), BadRequest),)
    path, filters = "/api/v1/search", None

    def answer(self, request, hits):
        assert (request.path, request.query.get("numericFilters")) == (self.path, self.filters)
        rows = [
            {
                "url": hit.url,
                "title": hit.title,
                "story_text": hit.snippet,
                "created_at": hit.published_at and hit.published_at.isoformat(),
            }
            for hit in hits
        ]
        return HttpReply(200, {"hits": rows})


class TestWithSettings(TestHackerNews):
    settings: ClassVar = {"order": "date", "min_points": 100}
    path, filters = "/api/v1/search_by_date", "points>=100"
