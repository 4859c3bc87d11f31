"""What the built-in integrations need besides the rest. These names may still change between releases."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub("groundwire", __file__)
