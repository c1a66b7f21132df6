"""A workbench for language-model truthfulness. `__init__.pyi` lists the public API.

Its names are imported on first use, so that `import itiviz` waits for no heavy library.
"""

import lazy_loader

__version__ = "0.3.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
