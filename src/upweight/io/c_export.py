"""A model as one C99 file: its trees as constant tables, and a loop that walks them."""

import functools
import re
from collections.abc import Iterable
from typing import Any

import jinja2
import numpy as np

import upweight
from upweight.data.bins import starts_of
from upweight.data.schema import Schema
from upweight.io.category_codes import category_codes
from upweight.io.flat_trees import FlatTree, flat_trees, half_weight, joined_children, joined_splits
from upweight.model.ensemble import ensemble_of

_LONGEST_LITERAL = 4095  # bytes of a string that C99 promises to compile
# These bytes are written in octal: ? could start a trigraph, and a compiler may not read UTF-8.
_ESCAPED = re.compile(rb'[^ -~]|["\\?]')
_NUMBERS_AT_ONCE = 1 << 16  # a Python string takes 15 times the room of its digits


def to_c(model: Any, prefix: str = "model") -> str:
    """A fitted model as the text of a C99 file, which needs only the standard library and allocates nothing.

    The file's first lines declare its functions, such as `model_predict(const double *row)`. Every name in
    it starts with `prefix`, so that one program can hold several models.
    """
    if not (isinstance(prefix, str) and re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", prefix)):
        raise ValueError(f"prefix must be a C name (a letter, then letters, digits or _), not {prefix!r}")
    ensemble = ensemble_of(model)
    trees, schema = flat_trees(ensemble), ensemble.schema
    return _template().render(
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


@functools.cache
def _template() -> jinja2.Template:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("upweight.io", "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters.update(numbers=_numbers, texts=_texts, integer_type=_integer_type)
    return templates.get_template("model.c.jinja")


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
    splits = joined_splits(trees)
    width = max(tree.values.shape[1] for tree in trees)
    roots, children = joined_children(trees)
    sizes = np.array([(len(tree.sets), len(tree.splits)) for tree in trees])
    first_bytes = starts_of(sizes[:, 0]).repeat(sizes[:, 1])
    has_set = splits["set_at"] >= 0
    sets = np.concatenate([*(tree.sets for tree in trees), np.zeros(1, np.uint8)])  # C has no empty arrays

    def padded(part: np.ndarray) -> np.ndarray:
        gap = width - part.shape[1]
        return (np.pad(part, [(0, 0), (0, gap)]) if gap else part).ravel()

    return {
        "roots": roots,
        "features": splits["feature"],
        "thresholds": np.where(has_set, 0, splits["threshold"]),
        "missing_left": splits["missing_left"],
        "children": children.ravel(),
        "set_at": np.where(has_set, splits["set_at"] + first_bytes, -1),
        "sets": sets if has_set.any() else None,
        "width": width,
        "targets": np.concatenate([padded(tree.targets) for tree in trees]),
        "values": np.concatenate([padded(tree.values) for tree in trees]),
    }


def _integer_type(values: np.ndarray) -> str:
    """The smallest that holds them."""
    low, high, sign = int(values.min()), int(values.max()), "" if values.min() < 0 else "u"
    span = 2 * max(-low, high) if low < 0 else high
    return f"{sign}int_least{next(bits for bits in (8, 16, 32, 64) if span < 1 << bits)}_t"


def _numbers(values: np.ndarray) -> str:
    """An initialiser. Python's shortest digits read back as the same double."""
    a_line, blocks = 4 if values.dtype.kind == "f" else 16, []
    for start in range(0, len(values), _NUMBERS_AT_ONCE):
        words = list(map(repr, values[start : start + _NUMBERS_AT_ONCE].tolist()))
        blocks.append(",\n    ".join(_lines(words, a_line)).replace("inf", "HUGE_VAL"))
    return _braced(blocks)


def _texts(values: Iterable[Any]) -> str:
    return _braced([_string(str(value)) for value in values])


def _lines(words: list[str], a_line: int) -> list[str]:
    return [", ".join(words[start : start + a_line]) for start in range(0, len(words), a_line)]


def _braced(lines: list[str]) -> str:
    return "{{\n    {}\n}}".format(",\n    ".join(lines))


def _string(text: str) -> str:
    """UTF-8. A NUL would end the string, so it takes its two-byte form, as in Java's modified UTF-8."""
    data = text.encode(errors="surrogatepass").replace(b"\0", b"\xc0\x80")
    if len(data) > _LONGEST_LITERAL:
        return "(const char[])" + _braced(_lines([f"'\\{byte:03o}'" for byte in data + b"\0"], 12))
    return '"' + _ESCAPED.sub(lambda found: b"\\%03o" % ord(found[0]), data).decode() + '"'
