"""The sizes past which input is refused. docs/limits.md states them."""

MOST_ROWS = 2**31 - 1  # in one process
MOST_FEATURES = 2**24
MOST_CLASSES = 10_000
MOST_CATEGORIES = 65_000  # in one column
MOST_BINS = 65_000
MOST_MODEL_BYTES = 8 << 30
MOST_SHAP_DEPTH = 2_000  # since a leaf's SHAP values cost the square of its depth
MOST_SHAPE_CELLS = 1 << 27  # steps times classes, in a model's shape functions
