"""What a plugin is written with."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub("groundwire", __file__)
