"""What calamine does not tell of a workbook: formulas with no result, and ODS's merged cells.

Both would otherwise pass for missing values.
"""

import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

# The top left and the bottom right cell, each as a row and a column from 0.
Area = tuple[tuple[int, int], tuple[int, int]]

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"


def xlsx_uncalculated(path: Path, sheet_name: str) -> list[Area]:
    """The formulas that a program wrote, and that no spreadsheet has worked out since."""
    with zipfile.ZipFile(path) as archive:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        part = _sheet_part(archive, book, sheet_name)
        # Most sheets have no formula, and parsing them again would triple the time.
        if not re.search(rb"</(\w+:)?f>", archive.read(part)):
            return []
        # XlsxWriter asks for this recalculation, and gives each formula the result 0 until then.
        stale = any(own.get("fullCalcOnLoad") in ("1", "true") for own in book.findall("{*}calcPr"))
        unknown = ("", "0") if stale else ("",)
        found: list[Area] = []
        row = -1
        with archive.open(part) as file:
            for _, element in ElementTree.iterparse(file):
                if not element.tag.endswith("}row"):
                    continue
                row, column = int(element.get("r", row + 2)) - 1, -1
                for cell in element:
                    column = _column_number(cell.attrib["r"]) if "r" in cell.attrib else column + 1
                    # A formula that gives text may give none.
                    if cell.find("{*}f") is not None and cell.get("t", "n") == "n":
                        result = cell.findtext("{*}v", "")
                        found += [((row, column), (row, column))] if result in unknown else []
                element.clear()
    return found


def _sheet_part(archive: zipfile.ZipFile, book: ElementTree.Element, sheet_name: str) -> str:
    sheets = {sheet.get("name"): sheet for sheet in book.iterfind("{*}sheets/{*}sheet")}
    attributes = {key.rpartition("}")[2]: value for key, value in sheets[sheet_name].items()}
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = {link.get("Id"): link.attrib["Target"] for link in links}[attributes["id"]]
    return f"xl/{target.removeprefix('/').removeprefix('xl/')}"


def _column_number(address: str) -> int:
    number = 0
    for letter in address.rstrip("0123456789").upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1


def ods_markup(path: Path, sheet_name: str) -> tuple[list[Area], list[Area]]:
    """The merged cells, and the formulas with no result."""
    merged: list[Area] = []
    uncalculated: list[Area] = []
    row = 0
    with zipfile.ZipFile(path) as archive, archive.open("content.xml") as file:
        for _, element in ElementTree.iterparse(file):
            if element.tag == f"{_TABLE}table":
                if element.get(f"{_TABLE}name") == sheet_name:
                    break
                merged, uncalculated, row = [], [], 0
            elif element.tag == f"{_TABLE}table-row":
                rows, column = _count(element, "rows-repeated"), 0
                for cell in element:
                    columns = _count(cell, "columns-repeated")
                    down, across = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
                    if down * across > 1:
                        merged.append(((row, column), (row + down - 1, column + across - 1)))
                    has_result = len(cell) or cell.get(f"{_OFFICE}value-type")
                    if cell.get(f"{_TABLE}formula") and not has_result:
                        uncalculated.append(((row, column), (row + rows - 1, column + columns - 1)))
                    column += columns
                row += rows
                element.clear()
    return merged, uncalculated


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
