"""The rows of a text file: CSV and its kin, and Weka's ARFF."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from deap_depnet.data.sheets import CELL_END, Row
from deap_depnet.errors import InputError

# In order of preference: a comma may be a decimal mark, and a space may be padding.
_SEPARATORS = "\t;|, "
_SAMPLED_LINES = 60
_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'([^']*)'|"([^"]*)"|([^\s{]+))""", re.IGNORECASE)


def text_rows(path: Path, encoding: str, first_row: int) -> tuple[Iterator[Row], str]:
    """The rows, and the separator that the lines from `first_row` on are seen to have."""
    lines = _lines(path, encoding)
    head, sample = [], []
    for number, line in enumerate(lines, start=1):
        head.append(line)
        if number >= first_row and line.strip():
            sample.append(line)
        if len(sample) == _SAMPLED_LINES:
            break
    lines = chain(head, lines)
    if path.suffix.lower() == ".arff" or any(map(_ATTRIBUTE.match, head)):
        return _arff_rows(path, lines), ","
    separator = max(_SEPARATORS, key=lambda candidate: _regularity(sample, candidate))
    width, _ = _usual_width(sample, separator)
    return _records(path, lines, separator, width), separator


def _lines(path: Path, encoding: str) -> Iterator[str]:
    try:
        with path.open(encoding=encoding) as file:
            first = (line.removeprefix("\ufeff") for line in islice(file, 1))
            for line in chain(first, file):
                if CELL_END in line:
                    raise UnicodeError
                yield line
    except UnicodeError:
        raise InputError(
            f"{path} is not text in the encoding {encoding}; save it as a UTF-8 CSV or as xlsx, or "
            "pass --encoding (cp1252 for a Windows CSV, utf-16 for Excel's Unicode text)"
        ) from None
    except LookupError:
        raise InputError(f"there is no encoding named {encoding!r}") from None


def _pieces(line: str, separator: str) -> int:
    return len(line.split(separator.strip(" ") or None))


def _usual_width(lines: list[str], separator: str) -> tuple[int, int]:
    """The commonest number of cells above one, and how many lines have it."""
    widths = Counter(_pieces(re.sub('"[^"]*"', "x", line), separator) for line in lines)
    del widths[1]
    return widths.most_common(1)[0] if widths else (1, 0)


def _regularity(lines: list[str], separator: str) -> tuple[bool, int]:
    """Whether most lines split into one same number of cells, and how many lines do."""
    _, agreeing = _usual_width(lines, separator)
    # Spaces also occur in titles and after commas, so they serve only where nothing else does.
    if separator == " ":
        return False, agreeing - 1
    return 2 * agreeing > len(lines), agreeing


def _records(
    path: Path, lines: Iterable[str], separator: str, width: int, quote: str = '"', start: int = 1
) -> Iterator[Row]:
    consumed: list[str] = []
    padding = re.compile(rf"{quote} +(?={re.escape(separator)}|$)")

    def remembered(line: str) -> str:
        consumed.append(line)
        # Strict reading would refuse a space after a closing quote.
        return f"{line.strip()}\n" if separator == " " else padding.sub(quote, line)

    def stray_quote(number: int) -> InputError:
        return InputError(
            f"{path}, row {number} opens a quote ({quote}) that does not close at the end of its "
            "cell; remove it, or put the whole cell in quotes"
        )

    reader = csv.reader(
        map(remembered, lines),
        delimiter=separator,
        quotechar=quote,
        skipinitialspace=True,
        strict=True,
    )
    number = start - 1
    try:
        for number, cells in enumerate(reader, start):
            # Two stray quotes make one well-formed cell of the rows between them. A note may have
            # line breaks too, but its lines are not each as wide as the table.
            if len(consumed) > 1 and sum(_pieces(own, separator) >= width for own in consumed) > 1:
                raise stray_quote(number)
            consumed.clear()
            yield number, cells
    except csv.Error as error:
        if quote in consumed[0]:
            raise stray_quote(number + 1) from None
        raise InputError(f"{path}, row {number + 1} is not part of a table: {error}") from None


def _arff_rows(path: Path, lines: Iterator[str]) -> Iterator[Row]:
    """The attributes' names as a header, in the place of `@data`, and then the rows."""
    names = []
    for number, line in enumerate(lines, start=1):
        if match := _ATTRIBUTE.match(line.strip()):
            names.append("".join(match.groups("")))
        elif line.strip().lower().startswith("@data"):
            yield number, names
            uncommented = ("\n" if own.lstrip().startswith("%") else own for own in lines)
            for row, cells in _records(path, uncommented, ",", len(names), "'", number + 1):
                if cells and str(cells[0]).startswith("{"):
                    raise InputError(f"{path} is sparse ARFF, which is not read; save it as CSV")
                yield row, [str(cell).strip().strip('"') for cell in cells]
            return
    raise InputError(f"{path} is ARFF with no @data line")
