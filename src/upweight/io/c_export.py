"""A model as one C99 file: its trees as constant tables, and a loop that walks them."""

import math
import re
from collections.abc import Iterable
from typing import Any

import jinja2
import numpy as np

import upweight
from upweight.data.schema import Schema
from upweight.io.category_codes import category_codes
from upweight.io.flat_trees import FlatTree, flat_trees, half_weight, joined_children, starts_of
from upweight.model.ensemble import ensemble_of

_LONGEST_LITERAL = 4095  # bytes of a string that C99 promises to compile
# Anything else is written in octal: ? could start a trigraph, and a compiler may not read UTF-8.
_PLAIN_BYTES = frozenset(range(32, 127)) - frozenset(b'"\\?')


def to_c(model: Any, prefix: str = "model") -> str:
    """A fitted model as the text of a C99 file, which needs only the standard library and allocates nothing.

    The file's first lines declare its functions, such as `model_predict(const double *row)`. Every name in
    it starts with `prefix`, so that one program can hold several models.
    """
    if not (isinstance(prefix, str) and re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", prefix)):
        raise ValueError(f"prefix must be a C name (a letter, then letters, digits or _), not {prefix!r}")
    ensemble = ensemble_of(model)
    trees, schema = flat_trees(ensemble), ensemble.schema
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("upweight.io", "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters.update(numbers=_numbers, texts=_texts, integer_type=_integer_type)
    return templates.get_template("model.c.jinja").render(
        name=prefix,
        NAME=prefix.upper(),
        version=upweight.__version__,
        link=ensemble.link,
        classes=ensemble.classes,
        sharpness=float(ensemble.sharpness()),
        baseline=ensemble.baseline,
        round_weights=ensemble.round_weights,
        half_weight=half_weight(ensemble),
        feature_names=schema.labels,
        **_category_tables(schema),
        **_tree_tables(trees),
    )


def _category_tables(schema: Schema) -> dict[str, Any]:
    """Each column's categories by rising code, for a binary search."""
    entries = [
        (codes[position], position, schema.categories[j][position])
        for j, codes in category_codes(schema).items()
        for position in codes.argsort()
    ]
    codes, positions, names = zip(*entries, strict=True) if entries else ((), (), ())
    return {
        "first_categories": np.append(0, np.maximum(schema.n_categories, 0).cumsum()),
        "codes": np.array(codes),
        "positions": np.array(positions),
        "categories": names,
    }


def _tree_tables(trees: list[FlatTree]) -> dict[str, Any]:
    splits = np.concatenate([tree.splits for tree in trees])
    width = max(tree.values.shape[1] for tree in trees)
    roots, children = joined_children(trees)
    first_bytes = starts_of([len(tree.sets) for tree in trees]).repeat([len(tree.splits) for tree in trees])
    has_set = splits["set_at"] >= 0

    def padded(parts: Iterable[np.ndarray]) -> np.ndarray:
        return np.concatenate([np.pad(part, [(0, 0), (0, width - part.shape[1])]).ravel() for part in parts])

    return {
        "roots": roots,
        "features": splits["feature"],
        "thresholds": np.where(has_set, 0, splits["threshold"]),
        "missing_left": splits["missing_left"],
        "children": children.ravel(),
        "set_at": np.where(has_set, splits["set_at"] + first_bytes, -1),
        "sets": np.append(np.concatenate([tree.sets for tree in trees]), 0) if has_set.any() else None,
        "width": width,
        "targets": padded(tree.targets for tree in trees),
        "values": padded(tree.values for tree in trees),
    }


def _integer_type(values: np.ndarray) -> str:
    """The smallest that holds them."""
    low, high, sign = int(values.min()), int(values.max()), "" if values.min() < 0 else "u"
    span = 2 * max(-low, high) if low < 0 else high
    return f"{sign}int_least{next(bits for bits in (8, 16, 32, 64) if span < 1 << bits)}_t"


def _numbers(values: np.ndarray) -> str:
    """An initialiser. Python's shortest digits read back as the same double."""
    words = [repr(v) if math.isfinite(v) else "HUGE_VAL" if v > 0 else "-HUGE_VAL" for v in values.tolist()]
    return _braced(words, 4 if values.dtype.kind == "f" else 16)


def _texts(values: Iterable[Any]) -> str:
    return _braced([_string(str(value)) for value in values], 1)


def _braced(words: list[str], a_line: int) -> str:
    lines = (", ".join(words[start : start + a_line]) for start in range(0, len(words), a_line))
    return "{\n    " + ",\n    ".join(lines) + "\n}"


def _string(text: str) -> str:
    """UTF-8. A NUL would end the string, so it takes its two-byte form, as in Java's modified UTF-8."""
    data = text.encode(errors="surrogatepass").replace(b"\0", b"\xc0\x80")
    if len(data) > _LONGEST_LITERAL:
        return "(const char[])" + _braced([f"'\\{byte:03o}'" for byte in data + b"\0"], 12)
    return '"' + "".join(chr(byte) if byte in _PLAIN_BYTES else f"\\{byte:03o}" for byte in data) + '"'
