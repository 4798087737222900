"""From distances to answers: clusters, maps and tests, on a plain matrix or a stored dataset."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
