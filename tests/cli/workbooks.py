"""The smallest xlsx file that holds some rows."""

import datetime
import io
import zipfile


def workbook(*sheets):
    """Each sheet is a list of rows. They are called S, SS and so on."""

    def cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{value}</t></is></c>'
        if isinstance(value, datetime.date):
            return f'<c s="1"><v>{(value - datetime.date(1899, 12, 30)).days}</v></c>'
        if isinstance(value, datetime.time):
            return f'<c s="2"><v>{(60 * value.hour + value.minute) / 1440}</v></c>'
        return "<c/>" if value is None else f"<c><v>{value!r}</v></c>"

    space = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    names = ["S" * (k + 1) for k in range(len(sheets))]

    def links(kind, targets):
        each = (
            f'<Relationship Id="{target}" Type="{space}/{kind}" Target="{target}.xml"/>' for target in targets
        )
        return f"<Relationships>{''.join(each)}</Relationships>"

    with zipfile.ZipFile(file := io.BytesIO(), "w") as book:
        book.writestr("_rels/.rels", links("officeDocument", ["xl/workbook"]))
        book.writestr(
            "xl/_rels/workbook.xml.rels", links("worksheet", [f"worksheets/{name}" for name in names])
        )
        listed = "".join(
            f'<sheet name="{name}" sheetId="{len(name)}" r:id="worksheets/{name}"/>' for name in names
        )
        book.writestr("xl/workbook.xml", f'<workbook xmlns:r="{space}"><sheets>{listed}</sheets></workbook>')
        formats = "".join(f'<xf numFmtId="{number}"/>' for number in (0, 14, 20))  # general, date and time
        book.writestr("xl/styles.xml", f"<styleSheet><cellXfs>{formats}</cellXfs></styleSheet>")
        for name, rows in zip(names, sheets, strict=True):
            cells = "".join(f'<row r="{i}">{"".join(map(cell, row))}</row>' for i, row in enumerate(rows, 1))
            book.writestr(
                f"xl/worksheets/{name}.xml", f"<worksheet><sheetData>{cells}</sheetData></worksheet>"
            )
    return file.getvalue()
