"""What a model knows of its input columns, and the one way from a user's table to a matrix of floats."""

import contextlib
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from upweight.data.columns import (
    CATEGORY,
    DATE,
    NUMBER,
    category_name,
    choose_categories,
    count_categories,
    is_position,
    spells_numbers,
)
from upweight.data.matrix import Matrix
from upweight.data.source import Source, open_source, refuse_empty


@dataclass(frozen=True, eq=False)
class Schema:
    names: tuple[str, ...] | None  # None if the columns had no names
    kinds: tuple[str, ...]
    categories: dict[int, tuple[str, ...]]  # for each categorical column; a category's code is its position

    @classmethod
    def learn(cls, X: Any, categorical: Any = "from_dtype") -> tuple[Self, Matrix]:
        """The schema of a training table, and the table encoded by it."""
        source = open_source(X)
        refuse_empty(source.shape)
        n_features = source.shape[1]
        marked = _marked_columns(categorical, source)
        if marked and sparse.issparse(source.numbers):
            raise ValueError("categorical_features needs a dense table: a sparse one cannot hold categories")
        kinds, categories, codes = [NUMBER] * n_features, {}, {}
        for j in range(n_features) if source.numbers is None else sorted(marked):
            with _blaming(source.names, j):
                column = source.column(j)
                kinds[j] = CATEGORY if j in marked else column.kind() or NUMBER
                if kinds[j] != CATEGORY:
                    continue
                if j not in marked and not isinstance(categorical, str):
                    kinds[j] = NUMBER  # the user's list rules, so this text must read as numbers
                    continue
                positions, distinct = column.factorize()
                counts = count_categories(positions, distinct)
                if j not in marked and not column.is_declared_categorical() and spells_numbers(counts):
                    kinds[j] = NUMBER
                    continue
                categories[j] = choose_categories(counts, asked=j in marked)
                codes[j] = positions, distinct
        schema = cls(source.names, tuple(kinds), categories)
        return schema, schema._encode(source, codes)

    def encode(self, X: Any, owner: str = "the model") -> Matrix:
        """A table with the training columns, as floats. An unseen category is missing."""
        source = open_source(X)
        if source.names != self.names:
            self.compare_names(source.names, owner)
        self.compare_width(source.shape[1], owner)
        return self._encode(source, {})

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The columns' names, or x0, x1, ... if they had none."""
        return self.names or tuple(f"x{j}" for j in range(len(self.kinds)))

    @cached_property
    def n_categories(self) -> np.ndarray:
        """For each column; -1 unless it is categorical."""
        counts = np.full(len(self.kinds), -1)
        counts[list(self.categories)] = [len(names) for names in self.categories.values()]
        return counts

    @cached_property
    def _codes(self) -> dict[int, dict[str | None, int]]:
        return {j: {name: code for code, name in enumerate(names)} for j, names in self.categories.items()}

    def _encode(self, source: Source, factorized: dict[int, tuple[np.ndarray, Sequence[Any]]]) -> Matrix:
        if source.numbers is not None and not self.categories:
            return _check_finite(_as_floats(source.numbers), self.names)
        if sparse.issparse(source.numbers):
            raise ValueError("The model has categorical columns, which a sparse matrix cannot hold")
        columns = []
        for j, kind in enumerate(self.kinds):
            with _blaming(self.names, j):
                column = source.column(j)
                if kind == CATEGORY:
                    positions, distinct = factorized.get(j) or column.factorize()
                    codes = [self._codes[j].get(category_name(value), np.nan) for value in distinct]
                    columns.append(np.array([*codes, np.nan], np.float32)[positions])
                    continue
                values, found = column.numbers(), column.kind()
                if (found == DATE) != (kind == DATE) and not np.isnan(values).all():
                    raise ValueError(f"it held {kind}s in training, but not now")
                columns.append(values)
        encoded: np.ndarray = np.empty(
            source.shape, _float_type(*(values.dtype for values in columns)), order="F"
        )
        for j, values in enumerate(columns):
            encoded[:, j] = values
        return _check_finite(encoded, self.names)

    def compare_width(self, n_features: int, owner: str) -> None:
        if n_features != len(self.kinds):
            raise ValueError(
                f"X has {n_features} features, but {owner} is expecting {len(self.kinds)} features as input."
            )

    def compare_names(self, names: tuple[str, ...] | None, owner: str) -> None:
        if names is None or self.names is None:
            has, had = ("does not have valid", "with") if names is None else ("has", "without")
            warnings.warn(f"X {has} feature names, but {owner} was fitted {had} feature names", stacklevel=2)
            return
        message = "The feature names should match those that were passed during fit.\n"
        unseen, absent = sorted(set(names) - set(self.names)), sorted(set(self.names) - set(names))
        for title, odd in (("unseen at fit time", unseen), ("seen at fit time, yet now missing", absent)):
            listed = [*odd[:5], "..."] if len(odd) > 5 else odd
            message += f"Feature names {title}:\n" + "".join(f"- {name}\n" for name in listed) if odd else ""
        if not unseen and not absent:
            found, wanted = next(pair for pair in zip(names, self.names, strict=True) if pair[0] != pair[1])
            message += "Feature names must be in the same order as they were in fit.\n"
            message += f"Column {found!r} stands where {wanted!r} should."
        raise ValueError(message)


def _marked_columns(categorical: Any, source: Source) -> set[int]:
    """The columns that `categorical_features` lists by name, position or mask."""
    if categorical is None or isinstance(categorical, str):
        return set()
    listed, n_features = list(categorical), source.shape[1]
    if listed and all(isinstance(item, bool | np.bool_) for item in listed):
        if len(listed) != n_features:
            raise ValueError(f"categorical_features has {len(listed)} flags for {n_features} columns")
        return set(np.flatnonzero(listed).tolist())
    positions = {name: j for j, name in enumerate(source.names or ())}
    for item in listed:
        if not (0 <= item < n_features if is_position(item) else item in positions):
            raise ValueError(f"categorical_features lists {item!r}, which is not a column of X")
    return {int(item) if is_position(item) else positions[item] for item in listed}


def _title(names: tuple[str, ...] | None, j: int) -> str:
    return f"Column {names[j]!r}" if names else f"Column {j}"


@contextlib.contextmanager
def _blaming(names: tuple[str, ...] | None, j: int) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{_title(names, j)} cannot be read: {error}") from error


def _float_type(*dtypes: np.dtype) -> type:
    """float32 where it loses nothing."""
    return np.float32 if all(np.can_cast(dtype, np.float32) for dtype in dtypes) else np.float64


def _as_floats(X: Any) -> Matrix:
    if isinstance(X, np.ndarray):
        dtype = X.dtype if X.dtype in (np.float32, np.float64) else _float_type(X.dtype)
        return np.asarray(X, dtype, order="F" if X.flags.f_contiguous else "C")
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    rows = sparse.csr_array(X, dtype=_float_type(X.dtype))
    rows.check_format()
    if not (rows.has_canonical_format and rows.data.all()):
        rows = rows.copy()
        rows.sum_duplicates()
        rows.eliminate_zeros()
    return rows


def _check_finite(X: Matrix, names: tuple[str, ...] | None) -> Matrix:
    values = (X if isinstance(X, np.ndarray) else X.data).ravel("K")
    for start in range(0, values.size, 1 << 16):  # in stretches that stay in the cache
        if np.isinf(values[start : start + (1 << 16)]).any():
            rows, columns = (abs(X) == np.inf).nonzero()
            raise ValueError(
                f"{_title(names, columns[0])} holds infinity in row {rows[0]}. Use NaN for a missing value."
            )
    return X
