"""One neutral history for every model protocol, and a client that speaks them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub("groundwire", __file__)
