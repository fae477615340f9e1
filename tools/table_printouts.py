"""Made-up pages as a script or an old accounting program prints them.

Every line has one pitch and one font, and columns stand at tab stops. Only the form of the text
and its place tell a title from a header, or a note from a row.
"""

from itertools import accumulate

from table_contents import Content
from table_sheet import CENTRE, LEFT, RIGHT, Label, Sheet


def printout(sheet: Sheet, left: float, right: float) -> None:
    contents, pick, chance = sheet.contents, sheet.pick, sheet.chance
    sheet.leading = pick([1.2, 1.5, sheet.between(1.1, 2.6), sheet.between(1.1, 2)])
    if chance(0.12):
        # The end of a table from the page before.
        content = contents.register()
        _tabbed(sheet, Content(content.rows[content.head :], 0), left, right)
        if chance(0.6):
            return
        _blank(sheet, pick([1, 2]))
    for _ in range(pick([1, 1, 1, 2])):
        _loose_lines(sheet, left, right, pick([0, 1, 1, 1, 1, 2, 3, 5]))
        _blank(sheet, pick([0, 0, 0, 1]))
        if chance(0.93):
            _tabbed(sheet, contents.register() if chance(0.75) else _brief(sheet), left, right)
        _blank(sheet, pick([0, 0, 1]))
        _loose_lines(sheet, left, right, pick([0, 0, 0, 1, 1, 3]))
        _blank(sheet, pick([1, 1, 2]))


def _blank(sheet: Sheet, lines: int) -> None:
    sheet.y += lines * sheet.size * sheet.leading


def _loose_lines(sheet: Sheet, left: float, right: float, count: int) -> None:
    """Titles, dates, labelled values and sentences."""
    name, digits = sheet.contents.name, sheet.contents.digits
    for _ in range(count):
        ending = digits(" 20##|, 20##| (%)| (EUR m)| ##/##/202#|:| Q! 202#| @@-####")
        labelled = f"{name(2)}: {sheet.pick([name(2), digits('####|!#.##|##.##.201#')])}"
        texts = [name(1), name(2), name(4), name(6), name(4).upper(), name(3) + ending, labelled]
        sheet.text(sheet.pick([*texts, sheet.contents.prose(1)]), left, right)


def _brief(sheet: Sheet) -> Content:
    """A table of another kind, cut to a few rows of short texts."""
    contents = sheet.contents
    content = sheet.pick([contents.listing, contents.bill, contents.figures])()
    rows = [[" ".join(text.split()[:3]) for text in row] for row in content.rows[:12]]
    return Content(rows, content.head, [span for span in content.merged if span[0] < content.head])


def _tabbed(sheet: Sheet, content: Content, left: float, right: float) -> None:
    pick, between, size = sheet.pick, sheet.between, sheet.size
    columns = list(zip(*content.rows, strict=True))
    widths = [max(sheet.measure(text, size) for text in column) + 1.5 * size for column in columns]
    if sum(widths) > right - left:
        return _loose_lines(sheet, left, right, 2)
    room = (right - left) / len(widths)
    if max(widths) < room and sheet.chance(0.65):
        widths = [between(max(widths), min(room, max(widths) + 18 * size))] * len(widths)
    else:
        spare = min(room - sum(widths) / len(widths), 14 * size)
        widths = [wide + between(0, spare) for wide in widths]
    stops = list(accumulate(widths, initial=left))
    numbers, spanning = pick([LEFT, LEFT, RIGHT]), pick([LEFT, CENTRE])
    last = {(row, first): end for row, first, _, end in content.merged}
    table, capitals = next(sheet.numbers), sheet.chance(0.15)
    for r, row in enumerate(content.rows):
        for c, text in enumerate(row):
            numeric = c and any(map(str.isdigit, columns[c][-1]))
            end = last.get((r, c), c)
            align = spanning if end > c else numbers if numeric else LEFT
            label = Label(table, next(sheet.numbers), r < content.head)
            stop = stops[end + 1] - 1.5 * size
            if capitals and label.header and sheet.measure(text.upper(), size) < stop - stops[c]:
                text = text.upper()
            sheet.put(text, stops[c], stop, sheet.y, size, align, label=label)
        _blank(sheet, 1)
