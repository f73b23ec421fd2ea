"""Neural Incremental Attribute Learning: networks that grow feature by feature."""

import lazy_loader

from ialcore._utils import __version__ as __version__

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
