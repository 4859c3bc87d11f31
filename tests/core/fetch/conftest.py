from tests.support.sites import dns, open_web, other_site

__all__ = ["dns", "open_web", "other_site"]
