"""What groundwire's own integrations share. It is provisional, and may change in any release."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub("groundwire", __file__)
