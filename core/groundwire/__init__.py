"""The same `web_search` and `web_fetch` for every model."""

import lazy_loader

__version__ = "0.2.0.dev0"

# The names are listed in __init__.pyi, and each is imported when first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
