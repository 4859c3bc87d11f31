"""A plain HTTP request."""

from groundwire.plugin import Download, Fetcher, PageRequest, ServiceSettings

_ACCEPT = "text/html,application/xhtml+xml,text/markdown;q=0.9,*/*;q=0.8"


class Http(Fetcher[ServiceSettings]):
    async def fetch(self, request: PageRequest) -> Download:
        return await request.gate.get(request.url, {"Accept": _ACCEPT})
