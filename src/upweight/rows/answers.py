"""Answers to `Rows.total` for which adding over shards means something other than a sum."""

from typing import Any, Self


class Largest(float):
    """Adding keeps the larger. For numbers that are not negative."""

    def __add__(self, other: float) -> Self:
        return type(self)(max(float(self), other))

    __radd__ = __add__


class Gathered(list[Any]):
    """Adding joins the shards' lists."""

    def __add__(self, other: Any) -> Self:
        return type(self)([*self, *other])

    def __radd__(self, other: Any) -> Self:
        return type(self)([*(other or ()), *self])
