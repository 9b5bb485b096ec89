"""Maps of high-dimensional data that can be trusted."""

import lazy_loader as _lazy_loader

__version__ = "2.0.0"

# The public names are listed once, in __init__.pyi, where type checkers read them too.
__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)
