"""A file or DataFrame as named columns of text, however its cells were laid out."""

import csv
import io
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from deap_depnet.data.dataset import check_size
from deap_depnet.data.numbers import looks_numeric
from deap_depnet.errors import InputError, listing

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
MAX_BYTES = 500_000_000
# In order of preference: a comma may be a decimal mark, and a space may be padding.
_SEPARATORS = "\t;|, "
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff"))
_SAMPLED_ROWS = 60
# Label, group and dropped columns, and title rows, do not count toward the limits.
_SPARE = 100

Row = tuple[int, list[str]]


def tidy(text: str) -> str:
    """Without the differences that cannot be seen: spacing, zero-width marks, composed accents."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())


def name_key(name: str) -> str:
    """Names match whatever their case and spacing."""
    return tidy(name).casefold()


@dataclass(frozen=True)
class Sheet:
    """`row_numbers` count as an editor does. An unnamed column is named by its position."""

    source: str
    names: list[str]
    unnamed: set[int]
    columns: list[Sequence[str]]
    row_numbers: Sequence[int]
    separator: str = ""

    def find(self, name: str | int) -> int | None:
        """The column with this name or, failing that, at this position counted from 0."""
        text = str(name).strip()
        if text in self.names:
            matches = [k for k, own in enumerate(self.names) if own == text]
        else:
            matches = [k for k, own in enumerate(self.names) if name_key(own) == name_key(text)]
        if len(matches) > 1:
            raise InputError(f"{self.source} has more than one column named {text!r}")
        if matches:
            return matches[0]
        return int(text) if text.isdecimal() and int(text) < len(self.names) else None

    def place(self, row: int, column: int) -> str:
        return f"{self.source}, row {self.row_numbers[row]}, column {self.names[column]!r}"


def read_sheet(
    source: Any,
    *,
    header: bool = True,
    sheet: str | None = None,
    encoding: str = "utf-8",
    expected: Collection[str] = (),
) -> Sheet:
    """Read a path or a DataFrame. Names in `expected` help to tell the header from a title."""
    if hasattr(source, "columns"):
        return _from_frame(source)
    path = Path(source)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB")
        if path.suffix.lower() in WORKBOOKS:
            cells, separator = _workbook_cells(path, sheet), ""
        else:
            cells, separator = _text_cells(path, encoding)
        rows = _filled_rows(cells, path)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except csv.Error as error:
        raise InputError(f"{path} is not a well-formed table: {error}") from None
    arranged = _arrange(str(path), rows, header, {name_key(name) for name in expected})
    return replace(arranged, separator=separator)


def _from_frame(frame: Any) -> Sheet:
    check_size(len(frame), frame.shape[1] - _SPARE, "the DataFrame")
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    names = [str(name).strip() for name in frame.columns]
    cells = frame.astype(object).where(frame.notna(), "").to_numpy().tolist()
    rows = _filled_rows(([_as_text(cell) for cell in row] for row in cells), "the DataFrame")
    # pandas calls a column with no header "Unnamed: 0".
    unnamed = {k for k, name in enumerate(names) if name.startswith("Unnamed: ")}
    columns: list[Sequence[str]] = list(zip(*(cells for _, cells in rows), strict=True))
    return Sheet("the DataFrame", names, unnamed, columns, [number - 1 for number, _ in rows])


def _as_text(cell: Any) -> str:
    if not isinstance(cell, float):
        return str(cell)
    text = str(cell).removesuffix(".0")
    # A true number must never pass for thousands, as 1.234 could.
    return f"{text}0" if text[-4:-3] == "." and "e" not in text else text


def _workbook_cells(path: Path, sheet: str | None) -> Iterable[list[str]]:
    from python_calamine import CalamineError, CalamineWorkbook

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{path} unpacks to more than {MAX_BYTES // 10**6} MB, the limit")
    try:
        with CalamineWorkbook.from_path(path) as book:
            found = [
                book.get_sheet_by_name(name, load_merged_cells=False)
                for name in book.sheet_names
                if sheet is None or name_key(name) == name_key(sheet)
            ]
            found = [candidate for candidate in found if candidate.height] or found[:1]
            if len(found) != 1:
                problem = "several sheets" if sheet is None else f"no sheet {sheet!r}"
                raise InputError(
                    f"{path} has {problem}; pass --sheet with one of {listing(book.sheet_names)}"
                )
            (chosen,) = found
            check_size(chosen.height - _SPARE, chosen.width - _SPARE, str(path))
            cells = chosen.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(f"{path} is not a readable workbook: {error}") from None
    return ([_as_text(cell) for cell in row] for row in cells)


def _text_cells(path: Path, encoding: str) -> tuple[Iterable[list[str]], str]:
    try:
        text = path.read_text(encoding=encoding).removeprefix("\ufeff")
    except UnicodeError:
        raise InputError(
            f"{path} is not text in the encoding {encoding}; save it as UTF-8, or pass --encoding "
            "(cp1252 for a Windows CSV, utf-16 for Excel's Unicode text)"
        ) from None
    except LookupError:
        raise InputError(f"there is no encoding named {encoding!r}") from None
    if "\0" in text:
        raise InputError(f"{path} is not {encoding} text; if it is UTF-16, pass --encoding utf-16")
    sample = list(islice(filter(str.strip, io.StringIO(text)), _SAMPLED_ROWS))
    separator = max(_SEPARATORS, key=lambda candidate: _regularity(sample, candidate))
    lines = map(str.strip, io.StringIO(text)) if separator == " " else io.StringIO(text)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True), separator


def _regularity(lines: list[str], separator: str) -> tuple[bool, int]:
    """Whether most lines split into one same number of cells, and how many lines do."""
    rows = (re.sub('"[^"]*"', "x", line).split(separator.strip(" ") or None) for line in lines)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    agreeing = max(widths.values(), default=0)
    # Spaces also occur in titles and after commas, so they serve only where nothing else does.
    return separator != " " and 2 * agreeing > len(lines), agreeing


def _filled_rows(cells: Iterable[list[str]], source: object) -> list[Row]:
    rows: list[Row] = []
    for number, row in enumerate(cells, start=1):
        stripped = [cell.strip() for cell in row]
        if any(stripped):
            rows.append((number, stripped))
            check_size(len(rows) - _SPARE, max(len(row) - _SPARE, 1), str(source))
    if not rows:
        raise InputError(f"{source} is empty")
    return rows


def _first_table_row(rows: list[Row], header: bool, expected: set[str]) -> int:
    """Skip titles and notes, which fill at most half as many cells as the table's rows."""
    filled = [sum(map(bool, cells)) for _, cells in rows[:_SAMPLED_ROWS]]
    wide = [k for k, count in enumerate(filled) if 2 * count > max(filled)]
    if not header:
        # A data row with many gaps must not pass for a title, and it has numbers.
        return next((k for k in range(wide[0]) if any(map(looks_numeric, rows[k][1]))), wide[0])
    named = (k for k in wide if expected & set(map(name_key, rows[k][1])))
    return next(named, wide[0])


def _arrange(source: str, rows: list[Row], header: bool, expected: set[str]) -> Sheet:
    expected = {name for name in expected if not looks_numeric(name)}
    rows = rows[_first_table_row(rows, header, expected) :]
    titles = rows.pop(0)[1] if header else []
    if not rows:
        raise InputError(f"{source} has a header but no rows")
    if (
        header
        and sum(map(looks_numeric, titles)) >= max(len(titles) - 2, 1)
        and not (expected & set(map(name_key, titles)))
    ):
        raise InputError(f"the first row of {source} holds numbers, not names; pass --no-header")

    width = Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
    named = max((k + 1 for k, title in enumerate(titles) if title), default=width)
    width = max(width, named)
    for number, cells in rows:
        # Empty cells past the last name are harmless; any other misfit may shift the columns.
        if len(cells) < named or any(cells[named:]):
            raise InputError(
                f"{source}, row {number} has {len(cells)} cells where {named} were expected"
            )
        cells += [""] * (width - len(cells))

    titles += [""] * (width - len(titles))
    columns = zip(*(cells[:width] for _, cells in rows), strict=True)
    # Spreadsheets leave blank columns beside a table.
    kept = [pair for pair in zip(titles, columns, strict=False) if pair[0] or any(pair[1])]
    return Sheet(
        source,
        names=[tidy(title) or str(k) for k, (title, _) in enumerate(kept)],
        unnamed={k for k, (title, _) in enumerate(kept) if header and not title},
        columns=[column for _, column in kept],
        row_numbers=[number for number, _ in rows],
    )
