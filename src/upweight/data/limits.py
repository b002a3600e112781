"""The sizes past which input is refused."""

MOST_ROWS = 2**31 - 1  # in one process
MOST_FEATURES = 2**24
MOST_CLASSES = 10_000
MOST_CATEGORIES = 65_000  # in one column
MOST_BINS = 65_000
MOST_MODEL_BYTES = 8 << 30
