"""Write rows of cells in each form that the reader takes. None is an empty cell."""

import csv
import io
import zipfile
from xml.sax.saxutils import escape

import openpyxl

ODS_NAMESPACES = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for name in ("office", "table", "text")
)


def text_lines(rows, separator=",", decimal=".", quoting=csv.QUOTE_MINIMAL, gap=""):
    lines = []
    for row in rows:
        cells = [repr(c).replace(".", decimal) if isinstance(c, float) else c for c in row]
        text = io.StringIO()
        writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator="")
        writer.writerow([gap if cell is None else cell for cell in cells])
        lines.append(text.getvalue())
    return lines


def write_xlsx(path, rows, edit=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    edit(book.active)
    book.save(path)
    return path


def ods_cell(cell):
    if cell is None:
        return "<table:table-cell/>"
    if isinstance(cell, bytes):  # markup of the caller's own
        return cell.decode()
    kind = '"string"' if isinstance(cell, str) else f'"float" office:value="{cell!r}"'
    text = f"<text:p>{escape(str(cell))}</text:p>"
    return f"<table:table-cell office:value-type={kind}>{text}</table:table-cell>"


def write_ods(path, rows):
    body = "".join(f"<table:table-row>{''.join(map(ods_cell, r))}</table:table-row>" for r in rows)
    content = (
        f"<office:document-content {ODS_NAMESPACES}><office:body><office:spreadsheet>"
        f'<table:table table:name="Sheet">{body}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", content)
    return path
