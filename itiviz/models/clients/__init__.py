"""The models that check a question's assumptions and judge answers, each behind a small class.

`calls` is the way in: it finds a model by name, and caches its replies. A class is imported only on
first use, as `__init__.pyi` lists it, because most of them import torch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
