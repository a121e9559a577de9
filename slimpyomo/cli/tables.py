"""Reading a table from a CSV, TSV, Excel or Parquet file."""

import csv
import gzip
import re
import unicodedata
import warnings
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd

from slimpyomo.data.columns import as_frame
from slimpyomo.errors import InputError, list_some, suggest
from slimpyomo.warning_classes import TableWarning

_SEPARATORS = ",;\t|"
_ROWS_SEARCHED_FOR_HEADER = 50
_COMMA_IN_NUMBER = re.compile(r"\d,\d")
_TOTALS = re.compile(r"(grand )?totals?:?|sum:?")
_USUAL_GAPS = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "?"]


class Sheet(NamedTuple):
    """A file's cells, indexed by the row numbers that a spreadsheet would show."""

    cells: pd.DataFrame
    separator: str | None


def read_table(
    path: Path, needed: Collection[str], *, sheet: str | None = None, encoding: str = "utf-8", verbatim: bool = False
) -> Sheet:
    """Read a table whose header has the `needed` names. Rows above that header, and empty rows, are skipped.

    With `verbatim`, a text file's cells all stay text. Otherwise columns of plain numbers are read as numbers.
    """
    suffix = path.suffix.lower()
    try:
        if not path.stat().st_size or not path.is_file():
            raise InputError(f"{path} is empty, or is not a regular file. Give a file with a header and rows.")
        if suffix in (".xls", ".ods", ".xlsb", ".numbers", ".zip"):
            raise InputError(f"Cannot read {suffix} files such as {path}. Save the table as .xlsx or .csv.")
        if suffix in (".parquet", ".pq"):
            cells, separator = _read_parquet(path), None
        elif suffix in (".xlsx", ".xlsm"):
            cells, separator = _read_excel(path, needed, sheet), None
        else:
            cells, separator = _read_text(path, needed, encoding, verbatim)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}. Check the file.") from error
    if not len(cells):
        raise InputError(f"{path} has no rows below its header. Add some.")
    _refuse_totals(cells, path)
    return Sheet(as_frame(cells), separator)


def find_column(name: str, columns: Iterable[str], what: str) -> str:
    """Return the column of this name, or else the only one that differs from it just in case or outer spaces."""
    columns = list(columns)
    matches = [name] if name in columns else [column for column in columns if _key(column) == _key(name)]
    if len(matches) != 1:
        raise InputError(f"{what} {name!r}, which is not a column of the file. {suggest(name, columns)}")
    return matches[0]


def _read_text(path: Path, needed: Collection[str], encoding: str, verbatim: bool) -> tuple[pd.DataFrame, str]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        is_utf8 = "é".encode(encoding, errors="replace") == "é".encode()
    except LookupError as error:
        raise InputError(f"There is no encoding named {encoding!r}. Try utf-8, utf-16 or cp1252.") from error
    try:
        with opener(path, "rt", encoding="utf-8-sig" if is_utf8 else encoding) as file:
            return _parse_text(file, path, needed, verbatim)
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding} text. Save it as UTF-8, or name its encoding, such as --encoding cp1252."
        ) from error
    except (csv.Error, pd.errors.ParserError) as error:
        raise InputError(f"{path} is not a well-formed table: {str(error).strip()}. Check its quotes.") from error


def _parse_text(file: IO[str], path: Path, needed: Collection[str], verbatim: bool) -> tuple[pd.DataFrame, str]:
    def records(separator: str) -> Iterator[list[str]]:
        file.seek(0)
        return csv.reader(iter(file.readline, ""), delimiter=separator, skipinitialspace=True)

    top = list(islice(file, _ROWS_SEARCHED_FOR_HEADER))
    headers = {
        separator: _find_header(list(csv.reader(top, delimiter=separator, skipinitialspace=True)), needed)
        for separator in _SEPARATORS
    }
    separator = max(headers, key=lambda separator: headers[separator].fit)
    above, names = headers[separator].row, _names(headers[separator], path)

    # pandas pads short rows and can shift long ones without a word, so the rows are measured first.
    filled, width = [], len(names)
    least = max((k + 1 for k, cell in enumerate(headers[separator].cells) if cell.strip()), default=0)
    for row, cells in enumerate(islice(records(separator), above + 1, None), above + 2):
        filled.append(bool("".join(cells).strip()))
        if filled[-1] and len(cells) != width and (len(cells) < least or "".join(cells[width:]).strip()):
            raise InputError(
                f"Row {row} of {path} has {len(cells)} fields, but the header has {width}: {list_some(cells, 4)}. "
                f"Complete or delete the row, and put quotes around any value that holds {separator!r}."
            )
        if not verbatim and row < 1000:
            verbatim = separator == ";" or any(map(_COMMA_IN_NUMBER.search, cells))

    def parse(columns: Sequence[int], **options: Any) -> pd.DataFrame:
        list(islice(records(separator), above))
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                file,
                sep=separator,
                usecols=columns,
                index_col=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                keep_default_na=False,
                **options,
            )
        return frame.set_axis(list(columns), axis=1)

    if verbatim:
        frame = parse(range(width), dtype=str)
    else:
        frame = parse(range(width), na_values=_USUAL_GAPS)
        # Types are inferred a chunk at a time, which would read the code 007 as text here and as 7 there.
        mixed = [k for k in frame.columns if pd.api.types.infer_dtype(frame[k]).startswith("mixed")]
        if mixed:
            frame[mixed] = parse(mixed, dtype=str)
    if len(frame) != len(filled):
        raise InputError(f"{path} is not a well-formed table: its rows cannot be told apart. Check its quotes.")
    return _finish(frame, names, above, np.array(filled, dtype=bool), path), separator


def _read_excel(path: Path, needed: Collection[str], sheet: str | None) -> pd.DataFrame:
    try:
        import openpyxl
    except ImportError as error:
        raise InputError("Reading Excel files needs openpyxl. Run: pip install openpyxl") from error

    def rows(name: str) -> Iterator[Sequence[Any]]:
        book[name].reset_dimensions()  # some programs record a wrong size
        return book[name].iter_rows(values_only=True)

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            titles = [page.title for page in book.worksheets]
            if sheet is not None and sheet not in titles:
                raise InputError(f"{path} has no sheet named {sheet!r}. {suggest(sheet, titles)}")
            headers = {
                title: _find_header(list(islice(rows(title), _ROWS_SEARCHED_FOR_HEADER)), needed)
                for title in (titles if sheet is None else [sheet])
            }
            title = max(headers, key=lambda title: headers[title].fit)
            body = list(islice(rows(title), headers[title].row + 1, None))
    except (InputError, OSError):
        raise
    except Exception as error:  # a damaged workbook fails in the zip, XML or cell layer, each in its own way
        raise InputError(f"{path} is not a readable Excel workbook ({error}). Save it again as .xlsx.") from error
    header = headers[title]
    rivals = [other for other in headers if headers[other].fit[0] == header.fit[0] > 0 and headers[other].fit[1] > 1]
    if len(rivals) > 1:
        raise InputError(f"The sheets {list_some(rivals)} of {path} all have the columns. Choose one with --sheet.")
    width = max([len(header.cells), *map(len, body)])
    names = _names(header._replace(cells=[*header.cells, *[""] * (width - len(header.cells))]), path)
    frame = pd.DataFrame([[*row, *[None] * (width - len(row))] for row in body], columns=range(width), dtype=object)
    filled = np.array([any(_text(cell) for cell in row) for row in body], dtype=bool)
    return _finish(frame, names, header.row, filled, path)


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        frame = pd.read_parquet(path)
    except ImportError as error:
        raise InputError("Reading Parquet files needs pyarrow. Run: pip install pyarrow") from error
    except (ValueError, NotImplementedError) as error:
        raise InputError(f"{path} is not a readable Parquet file ({error}). Export it again.") from error
    frame = frame.reset_index(drop=any(name is None or name in frame.columns for name in frame.index.names))
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


class _Header(NamedTuple):
    fit: tuple[int, int]  # how many of the needed names it has, and how many names in all
    row: int
    cells: list[str]


def _find_header(rows: Sequence[Sequence[Any]], needed: Collection[str]) -> _Header:
    """Take the row with the most needed names, then the fullest, then the first. Without any, the first wide one."""
    keys = {_key(name) for name in needed}
    headers = [_Header((0, 0), 0, [])]
    for k, row in enumerate(rows):
        cells = [_text(cell) for cell in row]
        headers.append(_Header((len(keys & set(map(_key, cells))), sum(map(bool, cells))), k, cells))
    best = max(headers, key=lambda header: header.fit)
    return next(header for header in headers if header.fit[0] == best.fit[0] and 2 * header.fit[1] >= best.fit[1])


def _names(header: _Header, path: Path) -> list[str]:
    if not any(header.cells):
        raise InputError(f"{path} has no header. Put the column names in its first row.")
    return [cell or f"Unnamed: {k}" for k, cell in enumerate(header.cells)]


def _finish(frame: pd.DataFrame, names: list[str], above: int, filled: np.ndarray, path: Path) -> pd.DataFrame:
    """Name the columns and number the rows, then drop the empty rows and the empty columns that have no name."""
    if above:
        warnings.warn(
            f"The header of {path} is taken to be row {above + 1}; the rows above are skipped.",
            TableWarning,
            stacklevel=2,
        )
    unused = [k for k, name in enumerate(names) if name == f"Unnamed: {k}" and not any(map(_text, frame[k].dropna()))]
    frame = frame.set_axis(pd.RangeIndex(above + 2, above + 2 + len(frame))).drop(columns=unused)
    frame.columns = [names[k] for k in frame.columns]
    inside = np.logical_or.accumulate(filled[::-1])[::-1]
    kept = inside if frame.shape[1] == 1 else filled  # in a single column, an empty row is a missing value
    if (inside & ~kept).any():
        warnings.warn(
            f"Skipped empty rows of {path}: {list_some(frame.index[inside & ~kept], 4)}.", TableWarning, stacklevel=2
        )
    return frame if kept.all() else frame[kept]


def _refuse_totals(cells: pd.DataFrame, path: Path) -> None:
    for k, cell in enumerate(cells.iloc[-1]):
        is_word = isinstance(cell, str) and _TOTALS.fullmatch(_key(cell))
        if is_word and len(cells) > 10 and not (cells.iloc[:-1, k] == cell).any():
            raise InputError(f"Row {cells.index[-1]} of {path} says {cell!r}, so it holds totals. Delete the row.")


def _text(cell: Any) -> str:
    return "" if cell is None else unicodedata.normalize("NFC", str(cell)).strip()


def _key(name: str) -> str:
    return _text(name).casefold()
