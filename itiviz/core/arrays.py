"""Type aliases for NumPy arrays.

They carry no shape. Docstrings give that by naming the axes, as in (example, layer, head, head_dim)
for the outputs of a model's attention heads.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Booleans = NDArray[np.bool_]
Arrays = dict[str, NDArray[Any]]
