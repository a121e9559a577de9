"""Finding the table in a file: its header, and its cells as they were written."""

import csv
import gzip
import io
import re
import unicodedata
import warnings
import zipfile
from argparse import Namespace
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from slimpyomo.data.columns import refuse_repeats
from slimpyomo.errors import InputError, list_some, suggest
from slimpyomo.warning_classes import TableWarning

FAILED_FORMULAS = ("#NOT CALCULATED!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!")

_TOP_ROWS = 50  # among which the header is looked for
_TOTALS = re.compile(r"(grand )?totals?:?|sum:?")
_OTHER_FORMATS = re.compile(r"\.(xlsb?|ods|numbers|z?sav|rds|rda(ta)?|feather|arrow|jsonl?|pkl|h5|zip|bz2|xz|zst)")


class Sheet(NamedTuple):
    cells: pd.DataFrame  # by the row numbers that a spreadsheet would show; names may repeat
    decimal: str | None  # as --decimal gives it
    separator: str | None


def read_table(path: Path, needed: Collection[str], options: Namespace) -> Sheet:
    """Read the table whose header has the `needed` names. The cells of a text file all stay text."""
    suffix, encoding, separator = path.suffix.lower(), options.encoding or "utf-8", None
    if _OTHER_FORMATS.fullmatch(suffix):
        raise InputError(f"Cannot read {suffix} files such as {path}. Save the table as .xlsx, .csv or .parquet.")
    try:
        if not path.stat().st_size or not path.is_file():
            raise InputError(f"{path} is empty, or is not a regular file. Give a file with a header and rows.")
        if suffix in (".parquet", ".pq", ".dta", ".sas7bdat", ".xpt"):
            cells = _read_typed(path, options.encoding)
        elif suffix in (".xlsx", ".xlsm"):
            cells = _read_excel(path, needed, options)
        else:
            cells, separator = _read_text(path, needed, encoding)
    except (InputError, MemoryError):
        raise
    except ImportError as error:
        raise InputError(f"Reading {path} needs another package. Run: pip install openpyxl pyarrow") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not {encoding} text. Name its encoding, such as --encoding cp1252.") from error
    except Exception as error:  # each reader fails on a damaged file in ways of its own
        raise InputError(f"Cannot read {path}: {str(error).strip()}. Check the file, and any quotes in it.") from error
    if not len(cells):
        raise InputError(f"{path} has no rows below its header. Add some.")
    _refuse_totals(cells, path)
    return Sheet(cells, options.decimal, separator)


def find_column(name: str, columns: Iterable[str], what: str) -> str:
    """Return the column of this name, or else the only one that differs from it just in case or outer spaces."""
    columns = list(columns)
    matches = [column for column in columns if column == name] or [c for c in columns if _key(c) == _key(name)]
    refuse_repeats(matches)
    if len(matches) != 1:
        raise InputError(f"{what} {name!r}, which is not a column of the file. {suggest(name, columns)}")
    return matches[0]


def _read_typed(path: Path, encoding: str | None) -> pd.DataFrame:
    match path.suffix.lower():
        case ".dta":  # Stata does not say whether labelled values have an order
            frame = pd.read_stata(path, order_categoricals=False)
        case ".sas7bdat":
            frame = pd.read_sas(path, format="sas7bdat", encoding=encoding or "infer")
        case ".xpt":  # pandas reads this format's zero as its smallest number
            frame = pd.read_sas(path, format="xport", encoding=encoding or "utf-8").replace(16.0**-65, 0.0)
        case _:
            frame = pd.read_parquet(path, dtype_backend="numpy_nullable")
    frame = frame.reset_index(drop=any(name is None or name in frame.columns for name in frame.index.names))
    return frame.rename(columns=str).set_axis(pd.RangeIndex(1, len(frame) + 1))


def _read_text(path: Path, needed: Collection[str], encoding: str) -> tuple[pd.DataFrame, str]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding=encoding) as file:
        top = [line.removeprefix("\ufeff") for line in islice(file, _TOP_ROWS)]
        headers = {s: _find_header(csv.reader(top, delimiter=s, skipinitialspace=True), needed) for s in ",;\t|"}
        separator = max(headers, key=lambda separator: headers[separator].fit)
        dialect: dict[str, Any] = {"delimiter": separator, "skipinitialspace": True}
        file.seek(0)
        fields = pd.Series(map(len, csv.reader(file, **dialect)))  # pandas pads a short row without a word
        file.seek(0)
        grid = pd.read_csv(
            file, names=range(max(1, fields.max())), dtype=str, na_filter=False, skip_blank_lines=False, **dialect
        )
    cells, width = _below(headers[separator], grid, path), len(headers[separator].names)
    counts = fields.set_axis(fields.index + 1)[cells.index].clip(lower=1)
    if counts.nunique() == 1 and counts.min() >= cells.shape[1] <= width:  # all rows, or none, end in a separator
        return cells, separator
    for row, count in counts[counts != width].items():
        raise InputError(
            f"Row {row} of {path} has {count} fields, but the header has {width}. "
            f"Complete or delete the row, and put quotes around any value that holds {separator!r}."
        )
    return cells, separator


def _read_excel(path: Path, needed: Collection[str], options: Namespace) -> pd.DataFrame:
    """Go to pandas' own engine, since read_excel hides errors, percent signs and formulas that have no result."""
    from openpyxl import load_workbook

    def shown(cell: Any, source: Any) -> Any:
        has_no_result = cell.value is None and cell.data_type != "str"
        if source.data_type == "f" and (has_no_result or (awaits_calculation and not cell.value)):
            return FAILED_FORMULAS[0]
        if type(cell.value) in (int, float) and "%" in re.sub(r'".*?"|\\.', "", cell.number_format):
            return f"{100 * cell.value:.14g}%".replace(".", options.decimal or ".")
        return "" if cell.value is None else cell.value

    def rows(title: str) -> Iterator[list[Any]]:
        for book in (results, sources):
            book[title].reset_dimensions()  # some programs record a wrong size
        return (list(map(shown, *pair)) for pair in zip(results[title].rows, sources[title].rows, strict=True))

    file = io.BytesIO(path.read_bytes())
    awaits_calculation = b'fullCalcOnLoad="1"' in zipfile.ZipFile(file).read("xl/workbook.xml")
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of styles that openpyxl passes over
        results, sources = (load_workbook(file, read_only=True, data_only=only) for only in (True, False))
        titles = [page.title for page in results.worksheets]
        if options.sheet not in (None, *titles):
            raise InputError(f"{path} has no sheet named {options.sheet!r}. {suggest(options.sheet, titles)}")
        headers = {title: _find_header(rows(title), needed) for title in titles if options.sheet in (None, title)}
        title = max(headers, key=lambda title: headers[title].fit)
        grid = pd.DataFrame(dict(enumerate(zip_longest(*rows(title), fillvalue=""))), dtype=object)
    rivals = [name for name, other in headers.items() if other.fit[0] == headers[title].fit[0] > 0 and other.fit[1] > 1]
    if len(rivals) > 1:
        raise InputError(f"The sheets {list_some(rivals)} of {path} all have the columns. Choose one with --sheet.")
    return _below(headers[title], grid, path)


class _Header(NamedTuple):
    fit: tuple[int, int]  # how many of the needed names it has, and how many names in all
    row: int
    names: list[str]


def _find_header(rows: Iterable[Sequence[Any]], needed: Collection[str]) -> _Header:
    """Of the rows with the most needed names, take the first that is at least half as full as any."""
    headers = [_Header((0, 0), 0, [])]
    for row, cells in enumerate(islice(rows, _TOP_ROWS), 1):
        names = list(map(_text, cells))
        headers.append(_Header((len({*map(_key, needed)} & {*map(_key, names)}), sum(map(bool, names))), row, names))
    found, most = max(header.fit for header in headers)
    return next(header for header in headers if header.fit[0] == found and 2 * header.fit[1] >= most)


def _below(header: _Header, grid: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Return the cells under the header, less the empty rows and the empty columns that have no name."""
    if not any(header.names):
        raise InputError(f"{path} has no header. Put the column names in its first row.")
    cells = grid.set_axis(grid.index + 1).iloc[header.row :]
    filled = pd.DataFrame({k: cells[k].astype(str).str.strip() != "" for k in cells})
    named = {k: name for k, name in enumerate(header.names) if name}
    names = {k: named.get(k, f"Unnamed: {k}") for k in cells if k in named or filled[k].any()}
    has_values = filled.any(axis=1)
    inside = has_values[::-1].cummax()[::-1]
    kept = inside if len(names) == 1 else has_values  # in a single column, an empty row is a missing value
    if skipped := list_some([*range(1, header.row), *cells.index[inside & ~kept]]):
        warnings.warn(f"Skipped rows of {path}, empty or above its header: {skipped}.", TableWarning, stacklevel=2)
    return cells.loc[kept, list(names)].rename(columns=names)


def _refuse_totals(cells: pd.DataFrame, path: Path) -> None:
    for k, cell in enumerate(cells.iloc[-1]):
        is_word = isinstance(cell, str) and _TOTALS.fullmatch(_key(cell))
        if is_word and len(cells) > 10 and not (cells.iloc[:-1, k] == cell).any():
            raise InputError(f"Row {cells.index[-1]} of {path} says {cell!r}, so it holds totals. Delete the row.")


def _text(cell: Any) -> str:
    return unicodedata.normalize("NFC", str(cell)).strip()


def _key(name: str) -> str:
    return _text(name).casefold()
