"""The formats other than separated text, each through its library."""

import io
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from upweight.cli.reading.layout import HEAD_ROWS, find_layout, is_figure
from upweight.cli.reading.names import distinct_names, folded, listing
from upweight.cli.reading.options import ReadOptions
from upweight.cli.reading.source import File, Source
from upweight.extras import require_extra

_BATCH_CELLS = 1 << 21  # but up to 16 times as many in a wide table, where each column has a cost


class Parquet(Source):
    format, text_is_typed = "Parquet", True

    def __init__(self, file: File, options: ReadOptions) -> None:
        import pyarrow.parquet

        super().__init__(file, options)
        self._parquet = pyarrow.parquet.ParquetFile(
            pa.py_buffer(file.head(-1)) if file.is_gzip else pa.OSFile(str(file.path)), pre_buffer=False
        )
        self._own_names = self._parquet.schema_arrow.names
        self.names = distinct_names(self._own_names)
        self._selected: list[str] | None = None

    def select(self, names: Iterable[str]) -> None:
        """The other columns need not be read."""
        if self.names == self._own_names:
            self._selected = list(dict.fromkeys(names))

    def _tables(self, *, whole: bool) -> Iterator[Any]:
        names = self._selected or self.names
        if whole or not self._parquet.metadata.num_rows:
            tables = iter([self._parquet.read(self._selected)])
        else:
            n_rows = max(_BATCH_CELLS // len(names), min(1000, 16 * _BATCH_CELLS // len(names) + 1))
            tables = map(pa.table, self._parquet.iter_batches(n_rows, columns=self._selected))
        return (table.select(names) if self._selected else table.rename_columns(names) for table in tables)


class Workbook(Source):
    format = "xlsx"

    def __init__(self, file: File, options: ReadOptions) -> None:
        super().__init__(file, options)
        fastexcel = require_extra("fastexcel", "excel")
        try:
            self._table = self._load(fastexcel.read_excel(file.head(-1)))
        except fastexcel.FastExcelError as error:
            raise ValueError(
                f"it is not a workbook that can be opened ({str(error).splitlines()[0]})"
            ) from error

    def _load(self, book: Any) -> Any:
        sheets, above = book.sheet_names, self.options.skip_rows or 0

        def load(sheet: str, skip: int, **settings: Any) -> Any:
            return pa.table(book.load_sheet(sheet, header_row=None, skip_rows=skip, eager=True, **settings))

        def top(sheet: str) -> Any:
            return load(sheet, above, n_rows=HEAD_ROWS, dtypes="string")

        sheet = self.options.sheet or sheets[0]
        if sheet not in sheets:
            raise ValueError(f"it has no sheet {sheet!r}. Its sheets are {listing(sheets)}")
        if len(sheets) > 1 and not self.options.sheet:
            sheet = next((each for each in sheets if self._names_a_column(top(each))), sheet)
            self.notes.append(f"Read {sheet!r}, of the sheets {listing(sheets)}; --sheet picks another")
        head = top(sheet)
        columns = [column.fill_null("").to_pylist() for column in head.columns]
        layout = find_layout(list(zip(*columns, strict=True)), self.options)
        self._adopt(layout)
        if layout.start == len(head):
            return head.slice(0, 0).rename_columns(self.names)
        # A type guessed from the first rows would turn later text into gaps.
        return load(sheet, above + layout.start, schema_sample_rows=None).rename_columns(self.names)

    def _names_a_column(self, head: Any) -> bool:
        """Whether a sheet has one of the expected names, unlike a cover page."""
        cells = {folded(cell) for column in head.columns for cell in column.drop_null().to_pylist()}
        expected = (folded(name) for name in self.options.expected_names if not is_figure(name))
        return self.options.header is not False and not cells.isdisjoint(expected)

    def _tables(self, *, whole: bool) -> Iterator[Any]:
        yield self._table


class Arff(Source):
    format, text_is_typed = "ARFF", True

    def __init__(self, file: File, options: ReadOptions) -> None:
        from scipy.io import arff

        super().__init__(file, options)
        with file.open_text(file.encoding(options)) as text:
            try:
                records, declared = arff.loadarff(io.StringIO(text.read(), newline=None))
            except (arff.ArffError, NotImplementedError, StopIteration, IndexError, ValueError) as error:
                raise ValueError(
                    f"it cannot be read as ARFF ({str(error) or 'no @data line'}). Rows must be dense, "
                    "and attributes numeric, date, or nominal in ASCII; save other data as CSV"
                ) from error
        self.names = distinct_names(name.strip("'\"") for name in declared.names())
        self.default_target = self.names[-1]
        self._table = pa.table([self._column(records[name]) for name in declared.names()], self.names)

    @staticmethod
    def _column(values: np.ndarray) -> Any:
        if values.dtype.kind == "S":
            return pa.array(np.char.strip(values.astype(str), "'\""))
        return pa.array(values.astype("M8[us]") if values.dtype.kind == "M" else values.copy())

    def _tables(self, *, whole: bool) -> Iterator[Any]:
        yield self._table


class Libsvm(Source):
    """Its table has the labels, and for each row the lists of its indices and values, so it stays sparse."""

    format, text_is_typed, default_target = "LIBSVM", True, "label"

    def __init__(self, file: File, options: ReadOptions) -> None:
        super().__init__(file, options)
        self.names = ["label"]

    def _tables(self, *, whole: bool) -> Iterator[Any]:
        from sklearn.datasets import load_svmlight_file

        with self.file.open_text(self.file.encoding(self.options)) as text:
            for first in itertools.count():
                lines = text.readlines(1 << 24)
                if first and not lines:
                    return
                try:
                    X, y = load_svmlight_file(io.BytesIO("\n".join(lines).encode()), zero_based=True)
                except (ValueError, OverflowError) as error:
                    raise ValueError(f"it cannot be read as LIBSVM ({error})") from error
                starts = pa.array(X.indptr, pa.int64())
                indices, values = (
                    pa.LargeListArray.from_arrays(starts, each) for each in (X.indices, X.data)
                )
                yield pa.table({"label": y, "indices": indices, "values": values})


def sparse_rows(table: Any, first_index: int, n_features: int | None = None) -> Any:
    """The matrix in a LIBSVM table. Indices outside the given columns are dropped."""
    from scipy import sparse

    indices, values = table["indices"].combine_chunks(), table["values"].combine_chunks()
    rows = np.repeat(np.arange(len(table)), indices.value_lengths().to_numpy())
    columns = indices.flatten().to_numpy() - first_index
    width = n_features or int(columns.max(initial=0)) + 1
    known = (columns >= 0) & (columns < width)
    cells = values.flatten().to_numpy()[known], (rows[known], columns[known])
    return sparse.csr_array(cells, shape=(len(table), width))
