"""What the user may say about a file. None means that the file itself decides."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    sheet: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()
    skip_bad_rows: bool = False
    # Not flags, but clues from --target or from the model's training file.
    expected_names: tuple[str, ...] = ()
    expect_header: bool = True
    expected_encoding: str | None = None
