"""The smallest xlsx file that holds some rows."""

import datetime
import io
import zipfile


def workbook(rows):
    def cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{value}</t></is></c>'
        if isinstance(value, datetime.date):
            return f'<c s="1"><v>{(value - datetime.date(1899, 12, 30)).days}</v></c>'
        if isinstance(value, datetime.time):
            return f'<c s="2"><v>{(60 * value.hour + value.minute) / 1440}</v></c>'
        return "<c/>" if value is None else f"<c><v>{value!r}</v></c>"

    space = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    sheet = "".join(f'<row r="{i}">{"".join(map(cell, row))}</row>' for i, row in enumerate(rows, 1))
    link = '<Relationships><Relationship Id="a" Type="{}" Target="{}"/></Relationships>'
    with zipfile.ZipFile(file := io.BytesIO(), "w") as book:
        book.writestr("_rels/.rels", link.format(f"{space}/officeDocument", "xl/workbook.xml"))
        book.writestr("xl/_rels/workbook.xml.rels", link.format(f"{space}/worksheet", "worksheets/s.xml"))
        book.writestr(
            "xl/workbook.xml",
            f'<workbook xmlns:r="{space}"><sheets><sheet name="S" sheetId="1" r:id="a"/></sheets></workbook>',
        )
        formats = "".join(f'<xf numFmtId="{number}"/>' for number in (0, 14, 20))  # general, date and time
        book.writestr("xl/styles.xml", f"<styleSheet><cellXfs>{formats}</cellXfs></styleSheet>")
        book.writestr("xl/worksheets/s.xml", f"<worksheet><sheetData>{sheet}</sheetData></worksheet>")
    return file.getvalue()
