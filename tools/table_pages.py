"""Made-up reports, invoices and receipts: tables, and the things that look like them."""

from table_contents import Content, Contents
from table_printouts import printout
from table_sheet import CENTRE, LEFT, RIGHT, Label, Sheet, table

from moce.evidence.page import Page


def captioned(sheet: Sheet, left: float, right: float) -> None:
    contents, pick, chance = sheet.contents, sheet.pick, sheet.chance
    top, align = sheet.y, pick([LEFT, LEFT, CENTRE])
    if chance(0.7):
        number = contents.digits("Table !.|Table !.!:|Exhibit @-!") * chance(0.5)
        title = pick([contents.name(5), contents.name(14), contents.prose(1)[:-1] + ":"])
        start = left
        if number and align == LEFT and chance(0.4):
            sheet.put(number, left, right, sheet.y, sheet.size)
            number, start = "", left + sheet.measure(number, sheet.size) + sheet.size * 1.5
        sheet.text(f"{number} {title}", start, right, align=align, bold=chance(0.5))
        if chance(0.2):
            unit = f"({contents.name(4).lower()})"
            sheet.text(unit, left, right, sheet.size * 0.9, pick([align, align, RIGHT]))
        sheet.skip(0.1, 1.4)
    content = contents.table()
    if chance(0.06):
        content = _rows_from(content, content.head)
    table(sheet, content, left, right)
    if chance(0.4):
        sheet.skip(0.1, 0.9)
        size = sheet.size * sheet.between(0.7, 1)
        for _ in range(pick([1, 1, 2, 3])):
            mark, start = contents.digits("Source:|Note:|*|(!)|!|a|NOTE:"), left
            if chance(0.3):
                sheet.put(mark, left, right, sheet.y, size)
                mark, start = "", left + sheet.measure(mark, size) + size * sheet.between(0.5, 2)
            note = pick([contents.name(5), contents.prose(pick([1, 2]))])
            sheet.text(f"{mark} {note}", start, right, size)
    if chance(0.06):
        sheet.frame(left - 6, top - 6, right + 6, sheet.y + 6)


def _rows_from(content: Content, first: int) -> Content:
    first = min(first, len(content.rows) - 1)
    merged = [[a - first, b, c - first, d] for a, b, c, d in content.merged if a >= first]
    return Content(content.rows[first:], 0, merged, min(content.totals, len(content.rows) - first))


def paragraph(sheet: Sheet, left: float, right: float) -> None:
    if sheet.chance(0.3):
        number, size = sheet.contents.digits("||!.|!.!"), sheet.size * sheet.between(1, 1.5)
        sheet.put(number, left, right, sheet.y, size, bold=True)
        sheet.text(sheet.contents.name(5), left + 2.6 * size * bool(number), right, size, bold=True)
        sheet.skip(0, 1)
    text, leading = sheet.contents.prose(sheet.pick([1, 2, 4, 7])), sheet.pick([0] * 6 + [1.9])
    sheet.text(text, left, right, align=sheet.pick([LEFT, LEFT, None]), leading=leading)


def newspaper(sheet: Sheet, left: float, right: float) -> None:
    """Columns of prose whose lines are level with each other."""
    top, columns, size = sheet.y, sheet.pick([2, 2, 3]), sheet.size
    gap, align = size * sheet.between(0.9, 3.5), sheet.pick([LEFT, None])
    wide, bottom = (right - left + gap) / columns, top + size * sheet.between(6, 32)
    indent, apart = sheet.pick([(1.2, 0), (0, 1), (0, 0.5), (2, 1)])
    for x in (left + column * wide for column in range(columns)):
        sheet.y, end = top, x + wide - gap
        if x > left and sheet.chance(0.15):
            sheet.rules.append((x - gap / 2, top, x - gap / 2, bottom))
        while sheet.y < bottom:
            if sheet.chance(0.15):
                sheet.pick([bullets, bullets, address, captioned])(sheet, x, end)
                sheet.skip(1, 1)
            if sheet.chance(0.2):
                sheet.text(sheet.contents.name(4), x, end, bold=True)
            text = sheet.contents.prose(sheet.pick([1, 2, 4]))
            first = sheet.wrap(text, end - x - indent * size, size)[0]
            sheet.text(first, x + indent * size, end)
            sheet.text(text[len(first) :], x, end, align=align)
            sheet.skip(apart * sheet.leading, apart * sheet.leading)
    sheet.y = max(sheet.y, bottom + 8 * size)


def diagram(sheet: Sheet, left: float, right: float) -> None:
    """Boxes of text joined by lines."""
    across, top, size = sheet.pick([2, 3, 4]), sheet.y, sheet.size * 0.85
    wide, tall = (right - left) / across, size * sheet.between(5, 8)
    for row in range(sheet.pick([2, 3, 4])):
        for column in filter(lambda _: sheet.chance(0.7), range(across)):
            x, y = left + wide * (column + sheet.between(0, 0.1)), top + row * tall
            sheet.y = y + size * sheet.pick([0.5, sheet.between(0.3, 1.5)])
            sheet.text(sheet.contents.name(4), x + 4, x + 0.7 * wide - 4, size, CENTRE)
            sheet.frame(x, y, x + 0.7 * wide, sheet.y + size / 2)
            sheet.rules += [(x + 0.7 * wide, y + size, x + wide, y + size)] * sheet.chance(0.5)
    sheet.y = top + (row + 1) * tall


def till_lines(sheet: Sheet, left: float, right: float) -> None:
    """What a till prints around its items: codes, dates and greetings."""
    contents, pick = sheet.contents, sheet.pick
    codes = "####|##:##|##.##.201#|@@# ####|###/##|Nr. ######|****|#### ####|@@: !#"
    for _ in range(pick([1, 2, 4, 6])):
        parts = [pick([contents.name(2), contents.digits(codes)]) for _ in range(pick([1, 2, 3]))]
        if sum(sheet.measure(part, sheet.size) for part in parts) < 0.6 * (right - left):
            for part, align in zip(parts, [LEFT, RIGHT, sheet.between(0.4, 0.6)], strict=False):
                sheet.put(part.upper(), left, right, sheet.y, sheet.size, align)
            sheet.skip(sheet.leading, sheet.leading)
        if sheet.chance(0.4):
            text = f"{contents.name(3)} {contents.digits(codes)}"
            sheet.text(text, left, right, align=pick([LEFT, CENTRE]))


def bullets(sheet: Sheet, left: float, right: float) -> None:
    mark = sheet.pick(["•", "•", "-", "o", "!.", "(!)", "a)", "!#.", "!.!", "[!]", "!"])
    left += sheet.size * sheet.pick([0, 1, 3])
    inset, gap = sheet.size * sheet.between(1.2, 4), sheet.pick([0, 0.4, 1, 1.5])
    short, contents = sheet.chance(0.4), sheet.contents
    for _ in range(sheet.pick([2, 3, 4, 7])):
        sheet.put(contents.digits(mark), left, right, sheet.y, sheet.size)
        text = contents.name(6) if short else contents.prose(sheet.pick([1, 1, 3]))
        sheet.text(text, left + max(inset, sheet.measure(mark, sheet.size) + 6), right)
        sheet.skip(gap, gap)


def address(sheet: Sheet, left: float, right: float) -> None:
    name, digits = sheet.contents.name, sheet.contents.digits
    align, size = sheet.pick([LEFT] * 4 + [RIGHT, CENTRE]), sheet.size * sheet.pick([1, 1, 0.8])
    if sheet.chance(0.5):
        sheet.text(name(2) + ":" * sheet.chance(0.6), left, right, size, align, True)
    lines = [name(3), name(2), digits("!#|!##") + " " + name(2), digits("##### ") + name(1)]
    lines += [name(1) + digits(": ### ### ####| (###) ###-####|: @@## #### #### ####"), name(1)]
    sheet.text("\n".join(line for line in lines if sheet.chance(0.7)), left, right, size, align)


def fields(sheet: Sheet, left: float, right: float) -> None:
    """Labels with their values, as at the head of an invoice."""
    contents, pick = sheet.contents, sheet.pick
    colon, bold, step = pick([":", ":", "", " :"]), sheet.chance(0.4), sheet.between(0, 0.6)
    labels = [contents.name(2) + colon for _ in range(pick([1, 2, 3, 4, 6]))]
    middle = left + max(sheet.measure(label, sheet.size, True) for label in labels)
    start = middle + sheet.size * sheet.between(0.6, 6)
    aligns = pick([LEFT, LEFT, RIGHT]), pick([LEFT, LEFT, RIGHT])
    for label in labels:
        kind = pick(["date", "code", "code", "amount", "", ""])
        value = contents.digits(contents.kind_of(kind)) if kind else contents.name(3)
        sheet.put(label, left, middle, sheet.y, sheet.size, aligns[0], bold)
        sheet.text(
            value, start, max(min(right, start + 18 * sheet.size), start + 1), align=aligns[1]
        )
        sheet.skip(step, step)


def chart(sheet: Sheet, left: float, right: float) -> None:
    contents, pick, between, chance = sheet.contents, sheet.pick, sheet.between, sheet.chance
    size, tall = sheet.size * between(0.7, 1), between(160, 420)
    sheet.text(contents.name(8), left, right, bold=True)
    top, x0 = sheet.y + size, left + size * 4
    x1, bottom = x0 + (right - x0) * between(0.6, 0.95), sheet.y + size + tall
    pattern, kind = (
        pick(["!0", "!0%", "!,000", "!.#", "!#"]),
        pick(["bars", "lines", "lying", "pie"]),
    )
    ticks, marks, grid, values = pick([4, 6, 9]), pick([3, 5, 8, 12]), chance(0.5), chance(0.6)

    def label(text: str, x: float, y: float, align: float = CENTRE) -> None:
        sheet.put(text, x, x, y - size / 2, size, align)

    for at in range(ticks + 1):
        y = bottom - tall * at / ticks
        if kind == "pie":
            text = pick([contents.name(2), contents.digits(pattern)])
            label(text, between(x0, x1), between(top, bottom))
        elif kind == "lying":
            end = between(x0 + 6 * size, x1)
            label(contents.name(2), x0 + 4 * size, y, RIGHT)
            sheet.fills.append((x0 + 5 * size, y - size / 2, end, y + size / 2))
            label(contents.digits(pattern) * values, end + size / 2, y, LEFT)
        else:
            label(contents.digits(pattern), x0 - size / 2, y, RIGHT)
            label(contents.digits(pattern) * (marks == 5 and grid), x1 + size / 2, y, LEFT)
            sheet.rules.append((x0 - 4, y, x1 if grid or not at else x0, y))
    names, series, step = pick(["20##", "20##", "Q!", ""]), pick([1, 2, 3]), (x1 - x0) / marks
    for at in range(marks * (kind != "pie")):
        x, y = x0 + step * (at + 0.5), bottom
        label(
            contents.digits(names) or contents.name(1)[: int(step / size * 1.5)], x, y + size * 1.5
        )
        for _ in range(series * (kind != "lying")):
            rise = between(0.1, 1) * tall / series
            if kind == "bars":
                sheet.fills.append((x - step / 3, y - rise, x + step / 3, y))
            label(
                contents.digits(pattern) * values,
                x,
                y - rise / 2 if series > 1 else y - rise - size,
            )
            y -= rise
    keys, key_rows = pick([0, 2, 3, 4]), pick([1, 1, 2, 3])
    for at in range(keys * key_rows - chance(0.3)):
        x, y = x0 + (x1 - x0) * (at % keys) / keys, bottom + size * (3.3 + 1.4 * (at // keys))
        label(contents.name(2)[: int((x1 - x0) / keys / size)], x, y, LEFT)
        swatch = (x - 1.3 * size, y - size / 3, x - size / 2, y + size / 3)
        sheet.fills += [swatch] * (kind != "lines")
        sheet.rules += [(x - 2 * size, y, x - size / 2, y)] * (kind == "lines")
    if chance(0.4):
        sheet.turned.append(
            (contents.name(3), (left, top + tall / 4, left + size, bottom - tall / 4))
        )
    bottom += 1.4 * size * (key_rows - 1)
    if chance(0.5):
        sheet.frame(*pick([(x0, top, x1, bottom), (left, top - size, right, bottom + 4.2 * size)]))
    sheet.y = bottom + 4.5 * size


def side_by_side(sheet: Sheet, left: float, right: float, *columns) -> None:
    """Each of `columns` is the blocks to set in it."""
    top, bottom, gap = sheet.y, sheet.y, sheet.size * sheet.between(1.5, 4)
    wide = (right - left + gap) / len(columns)
    for number, blocks in enumerate(columns):
        sheet.y = top + sheet.pick([0, 0, sheet.between(0, 30)])
        for block in blocks:
            block(sheet, left + number * wide, left + (number + 1) * wide - gap)
            sheet.skip(0.8, 2.5)
        bottom = max(bottom, sheet.y)
    sheet.y = bottom


def made_up(contents: Contents) -> tuple[Page, dict[int, list[Label]]]:
    random, chance = contents.random, contents.chance
    kinds = {"report": 11, "columns": 3, "invoice": 5, "receipt": 2.5, "printout": 5}
    kind = random.choices(list(kinds), list(kinds.values()))[0]
    sheet = Sheet(contents, {"receipt": 0.6, "printout": 0.25}.get(kind, 0.06))
    across, down = sheet.pick([(1190, 1684), (1224, 1584), (1224, 1584), (1684, 1190)])
    left = sheet.between(60, 170)
    if kind == "receipt":
        across, left = round(sheet.size * sheet.between(22, 34)), 20
    right, sheet.y = across - left, sheet.between(50, 140)

    def blocks(number: int) -> list:
        return random.choices(
            [captioned, paragraph, bullets, chart, fields, diagram],
            [10, 6, 2, 2, 0.4, 0.5],
            k=number,
        )

    def running(y: float) -> None:
        for align in random.sample([LEFT, CENTRE, RIGHT], sheet.pick([1, 1, 2, 3])):
            text = sheet.pick(
                [contents.name(4), contents.digits("!#|Page ! of !|- ! -|##/##/202#")]
            )
            sheet.put(text, left, right, y, sheet.size * 0.85, align)

    if kind == "printout":
        sheet.size = sheet.between(17, 28)
        left, sheet.y = sheet.between(15, 130), sheet.pick([sheet.y, sheet.between(15, 450)])
    if kind != "receipt" and chance(0.1 if kind == "printout" else 0.4):
        running(sheet.y)
        sheet.skip(2.5, 5)
    if kind == "report":
        if chance(0.12):
            # The end of a table from the page before.
            content = contents.table()
            rest = _rows_from(
                content, max(len(content.rows) - sheet.pick([1, 1, 2, 5]), content.head)
            )
            table(sheet, rest, left, right)
            sheet.skip(0.8, 2.5)
        side_by_side(sheet, left, right, blocks(sheet.pick([1, 2, 3, 4])))
        if chance(0.04):
            # A header whose rows are overleaf.
            content = contents.listing()
            table(sheet, Content(content.rows[:1], 1), left, right)
            down = round(sheet.y + sheet.between(80, 160))
    elif kind == "printout":
        printout(sheet, left, right)
        down = sheet.pick([down, round(sheet.y + sheet.between(0, 500))])
    elif kind == "columns" and chance(0.5):
        side_by_side(sheet, left, right, [*blocks(sheet.pick([0, 0, 1])), newspaper])
    elif kind == "columns":
        side_by_side(sheet, left, right, blocks(sheet.pick([0, 0, 1])))
        side_by_side(sheet, left, right, *(blocks(sheet.pick([1, 2, 3])) for _ in range(2)))
    elif kind == "invoice":
        for _ in range(sheet.pick([1, 2])):
            parts = random.choices([[address], [fields], []], [3, 3, 1], k=sheet.pick([2, 2, 3]))
            side_by_side(sheet, left, right, *parts)
        if chance(0.2):
            table(sheet, contents.summary(), left, right)
            sheet.skip(1, 3)
        table(sheet, contents.bill(), left, right)
        sheet.skip(0.8, 4)
        if chance(0.3):
            table(sheet, contents.summary(), left, right)
            sheet.skip(0.8, 3)
        parts = random.choices([[paragraph], [fields], [address]], k=sheet.pick([1, 1, 2]))
        side_by_side(sheet, left, right, *parts)
        sheet.y = max(sheet.y, down - 200)
        side_by_side(sheet, left, right, *[[address]] * sheet.pick([1, 3, 4]))
    else:
        others = [fields, till_lines, till_lines, paragraph]
        parts = [address, sheet.pick(others[:3]), contents.bill(receipt=True)]
        parts += random.sample([*others, contents.summary(3)], 2)
        for part in parts:
            if isinstance(part, Content):
                table(sheet, part, left, right, receipt=True)
            else:
                part(sheet, left, right)
            sheet.skip(*sheet.pick([(0, 0), (0.5, 2), (1, 1.3)]))
        down = round(sheet.y + 40)
    if kind not in ("invoice", "receipt") and sheet.y < down - 60 and chance(0.45):
        running(down - 60)
    scans = {"receipt": 0.9, "invoice": 0.4, "printout": 0.35}
    return sheet.page((across, down), chance(scans.get(kind, 0.15)))
