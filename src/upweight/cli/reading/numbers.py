"""Numbers as people write them: 1,234.5 and 1.234,5, $12, 12 kg, 12% and (12)."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from upweight.cli.reading.cells import filled, is_text, matching, sample

OTHER_MARK = {".": ",", ",": "."}
_CURRENCY = "[$€£¥₹]"
_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]*( ?)([^\d\s.,/:-][^\d\s]{0,7})")


def read_numbers(text: Any, decimal: str, unit: str = "") -> Any:
    """Doubles, with null for a cell that is no number when `decimal` is the decimal mark."""
    if decimal == "." and (numbers := plain_numbers(text)) is not None:
        return numbers
    is_percent = pc.ends_with(text, "%")
    if pc.any(pc.match_substring_regex(text, r"[^-0-9.,]|.-")).as_py():
        text = _undecorated(text, unit)
    mark, group = re.escape(decimal), f"[{OTHER_MARK[decimal]} '’]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}})"
    text = matching(text, rf"[-+]?({whole}({mark}\d*)?|{mark}\d+)([eE][-+]?\d+)?")
    text = pc.replace_substring(pc.replace_substring_regex(text, group, ""), decimal, ".")
    numbers = text.cast(pa.float64())
    return pc.if_else(is_percent, pc.divide(numbers, 100), numbers)


def plain_numbers(text: Any) -> Any:
    """Doubles if every cell is a number as programs write them, and otherwise None."""
    try:
        text.slice(0, 200).cast(pa.float64())  # a cast that fails is slow, so let it fail early
        return text.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def _undecorated(text: Any, unit: str) -> Any:
    text = pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "−", "-")
    if unit:
        text = pc.replace_substring_regex(text, rf" ?\Q{unit}\E$", "")
    text = pc.replace_substring_regex(text, rf" ?{_CURRENCY} ?| ?%$", "")
    return pc.replace_substring_regex(text, r"^\(([\d.,' ]+)\)$|^([\d.,' ]+)-$", r"-\1\2")


def common_unit(text: Any) -> str:
    """The unit after most of the numbers, if there is one. A few codes such as 1A and 2A have none."""
    cells = pc.utf8_normalize(text, "NFKC").to_pylist()
    found = Counter(match.groups() for cell in cells if (match := _WITH_UNIT.fullmatch(cell)))
    for (space, unit), count in found.most_common(1):
        if count > 0.7 * len(cells) and (space or len(set(cells)) > 20) and "\\" not in unit:
            return "" if unit == "%" else str(unit)
    return ""


def decimal_mark(columns: Iterable[Any]) -> str | None:
    """The mark that a table's cells prove it uses: 1,5 proves one, and 1,500 does not."""
    proven = set()
    for column in itertools.islice(filter(is_text, columns), 200):
        text = pc.utf8_trim_whitespace(sample(column, 300))
        marked = text.filter(pc.match_substring_regex(text, r"\d[.,]\d"))
        if len(marked):
            read = {mark: filled(read_numbers(marked, mark)) for mark in OTHER_MARK}
            proven |= {mark for mark in read if read[OTHER_MARK[mark]] < read[mark] == len(marked)}
    return proven.pop() if len(proven) == 1 else None
