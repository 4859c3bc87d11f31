"""Fakes for the tests of applications, and contract suites for the tests of plugins."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub("groundwire", __file__)
