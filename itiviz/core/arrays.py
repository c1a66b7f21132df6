"""Array aliases. Shapes are given in docstrings with the axes `example, layer, head, head_dim`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Booleans = NDArray[np.bool_]
Arrays = dict[str, NDArray[Any]]
