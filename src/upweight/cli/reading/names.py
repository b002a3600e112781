"""Column names: making them distinct, and finding the column that a user means."""

import difflib
import functools
import unicodedata
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence

_TYPOGRAPHY = str.maketrans("‘’“”–—", "''\"\"--")  # as a spreadsheet corrects what is typed


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip()


@functools.lru_cache(1 << 16)
def folded(text: str) -> str:
    """The text without its case or padding."""
    return " ".join(tidy(text).casefold().split())


def gist(cell: str) -> str:
    """What spellings of one category share. Leading zeros stay: 007 and 7 may be different codes."""
    whole, point, fraction = cell.replace(",", ".").partition(".")
    if point and whole.lstrip("-").isdecimal() and fraction.isdecimal():
        return f"{whole}.{fraction}".rstrip("0").rstrip(".")
    return folded(unicodedata.normalize("NFKC", cell).translate(_TYPOGRAPHY)).removesuffix(".")


def positional_name(j: int) -> str:
    return f"column_{j + 1}"


def distinct_names(cells: Iterable[str]) -> list[str]:
    """An empty name becomes column_N, and a repeated one gets its position too."""
    names: dict[str, None] = {}
    for j, cell in enumerate(cells):
        name = tidy(cell) or positional_name(j)
        while name in names:
            name = f"{name}_{j + 1}"
        names[name] = None
    return list(names)


def listing(names: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(repr(name[:60]) for name in names[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")


class Names:
    """The columns of one file."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names, self._alike = list(names), defaultdict(list)
        for name in names:
            self._alike[folded(name)].append(name)

    def match(self, wanted: str) -> str | None:
        """The column of that name, or else the only one that differs from it in case or padding."""
        alike = self._alike.get(folded(wanted), [])
        if tidy(wanted) in alike:
            return tidy(wanted)
        if len(alike) > 1:
            raise ValueError(f"{wanted!r} could be any of the columns {listing(alike)}: spell it exactly")
        return alike[0] if alike else None

    def find(self, wanted: str, flag: str) -> str:
        """The column that a flag gives by name, by position from 1, or as "first" or "last"."""
        if name := self.match(wanted):
            return name
        position = (
            int(wanted) if wanted.isdecimal() else {"first": 1, "last": len(self._names)}.get(wanted, 0)
        )
        if 1 <= position <= len(self._names):
            return self._names[position - 1]
        raise ValueError(f"{flag}: there is no column {wanted!r}. {self.suggestion(wanted)}")

    def find_all(self, wanted: Iterable[str], flag: str) -> list[str]:
        """As `find`, for a flag that is repeated or lists columns with commas."""
        parts = (part for each in wanted for part in ([each] if self.match(each) else each.split(",")))
        return list(dict.fromkeys(self.find(part.strip(), flag) for part in parts))

    def suggestion(self, wanted: str, taken: Container[str] = ()) -> str:
        """What may have been meant, among the columns that are not `taken`."""
        free = [folded(name) for name in self._names if name not in taken]
        if close := difflib.get_close_matches(folded(wanted), free, n=1):
            return f"Did you mean {self._alike[close[0]][0]!r}?"
        return (
            f"The columns are {listing(self._names, 20)}. "
            "If that is wrong, see --header, --separator, --skip-rows, --sheet and --encoding."
        )
