from groundwire_hackernews import HackerNews

from groundwire import BadRequest
from groundwire.testing import HttpReply, ProviderContract


class TestHackerNews(ProviderContract):
    plugin = HackerNews
    errors = ((HttpReply(400, {"message": "Invalid syntax for numeric value"}), BadRequest),)

    def answer(self, request, hits):
        assert request.path == "/api/v1/search"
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
