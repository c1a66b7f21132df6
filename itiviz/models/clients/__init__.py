"""The models that fact-check a question's assumptions and grade answers, each in a small class.

Other code reaches them through `calls.py`, which finds a model by name and caches its replies.

Most of the classes import torch, which is slow. So `__init__.pyi` lists them, and `lazy_loader`
imports each one only when it is first used.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
