"""Each worker's own memory, and the names of its rows."""

from typing import NamedTuple

import numpy as np

LEFT, MEANS, WHOLE, CLASS_NUMBERS = VECTOR_ROWS = range(4)
BY_FEATURE, LABELS, KEYS, ORDER, SORT_SPARE, SORT_COUNTS, BUCKET_AT, DECK = INTEGER_ROWS = range(8)
# Between uses, BUCKET_AT is all zeros, and DECK holds the features in order.


class Scratch(NamedTuple):
    """Every array is indexed first by worker."""

    vectors: np.ndarray  # VECTOR_ROWS, each a cell long
    cells: np.ndarray
    amounts: np.ndarray  # two floats for each row of a node
    integers: np.ndarray  # INTEGER_ROWS
    buckets: np.ndarray  # a sparse node's cells
