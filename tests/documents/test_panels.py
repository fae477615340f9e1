import io

import pytest
from PIL import Image, ImageDraw

from moce.documents.charts.panels import find_panels
from moce.evidence.geometry import enclose, shared_area
from moce.evidence.records import TextLine

BLUE, ORANGE = "#2a6fd6", "#e8862a"
PROSE = "Demand held up through the year, and the board expects it to stay firm in most markets"


class Picture:
    """Each chart is drawn in 400 by 300 pixels, and returns the box of all that it drew."""

    def __init__(self, width, height, paper="white", ink="black"):
        self.image = Image.new("RGB", (width, height), paper)
        self.draw = ImageDraw.Draw(self.image)
        self.ink, self.lines = ink, []

    def write(self, x, y, text, anchor="lm"):
        self.draw.text((x, y), str(text), self.ink, anchor=anchor, font_size=13)
        x0, _, x1, _ = self.draw.textbbox((x, y), str(text), anchor=anchor, font_size=13)
        box = (int(x0) - 3, y - 8, int(x1) + 3, y + 8)
        self.lines.append(TextLine(str(text), box, 1.0))
        return box

    def axes(self, x, y):
        self.draw.line([x + 50, y + 40, x + 50, y + 260, x + 390, y + 260], self.ink)
        return [
            self.write(x + 220, y + 20, "Revenue by quarter", "mm"),
            *(self.write(x + 42, y + 260 - 50 * i, 20 * i, "rm") for i in range(5)),
            *(self.write(x + 100 + 80 * i, y + 275, f"Q{i + 1}", "mm") for i in range(4)),
        ]

    def bars(self, x, y):
        for i, top in enumerate((90, 160, 60, 200)):
            self.draw.rectangle([x + 75 + 80 * i, y + top, x + 125 + 80 * i, y + 259], BLUE)
        return enclose(self.axes(x, y))

    def curve(self, x, y):
        points = [(x + 100 + 80 * i, y + top) for i, top in enumerate((200, 90, 150, 60))]
        self.draw.line(points, ORANGE, 3)
        return enclose(self.axes(x, y))

    def pie(self, x, y):
        disc = (x + 100, y + 50, x + 300, y + 250)
        self.draw.pieslice(disc, 90, 300, BLUE)
        self.draw.pieslice(disc, 300, 90, ORANGE)
        left, right = self.write(x + 92, y + 150, "58%", "rm"), self.write(x + 308, y + 150, "42%")
        return enclose([disc, left, right, self.write(x + 200, y + 20, "Share of orders", "mm")])

    def rows(self, x, y):
        boxes = [self.write(x + 20, y + 20, "Among younger voters")]
        for i, value in enumerate((70, 45, 85, 30, 55)):
            middle = y + 60 + 48 * i
            self.draw.rectangle([x + 90, middle - 15, x + 90 + 3 * value, middle + 15], BLUE)
            boxes.append(self.write(x + 82, middle, "Region", "rm"))
            boxes.append(self.write(x + 98 + 3 * value, middle, value))
        return enclose(boxes)

    def paragraph(self, x, y):
        return enclose(self.write(x, y + 18 * i, PROSE) for i in range(8))

    def table(self, x, y):
        for row in range(7):
            top = y + 36 * row
            self.draw.rectangle([x, top, x + 480, top + 36], [None, "#9db8e0"][row % 2], "black")
            for column in range(4):
                self.write(x + 10 + 120 * column, top + 18, 700 - 100 * row + column)
        return x, y, x + 480, y + 252

    def check(self, charts, others=()):
        panels = find_panels(self.image, self.lines)
        assert len(panels) == len(charts)
        for panel, chart in zip(panels, charts, strict=True):
            assert enclose([panel, chart]) == panel
            assert not any(shared_area(panel, box) for box in [*charts, *others] if box != chart)


@pytest.mark.parametrize("colours", [("white", "black"), ("#111827", "#dddddd")])
@pytest.mark.parametrize(
    "layout",
    ["bars bars", "bars/bars", "curve curve", "pie pie", "rows rows", "bars pie curve/rows bars"],
)
def test_each_chart_of_a_grid_comes_back_whole_and_in_order(layout, colours):
    rows = [row.split() for row in layout.split("/")]
    picture = Picture(400 * len(rows[0]) + 10, 300 * len(rows), *colours)
    charts = [
        getattr(picture, kind)(400 * column, 300 * row)
        for row, kinds in enumerate(rows)
        for column, kind in enumerate(kinds)
    ]
    picture.check(charts)


def test_a_compressed_dashboard_loses_its_header_sidebar_and_tiles():
    picture = Picture(1100, 540, "#e8ebf0")
    chrome = [(0, 0, 1100, 50), (0, 0, 180, 540), (200, 70, 630, 150), (650, 70, 1080, 150)]
    for box, colour in zip(chrome, (BLUE, "#334455", ORANGE, "white"), strict=True):
        picture.draw.rectangle(box, colour)
    for x in (200, 650):
        picture.write(x + 20, 95, "Active users")
        picture.write(x + 20, 125, "4,319")
        picture.draw.rounded_rectangle([x, 170, x + 430, 500], 8, "white", "#bbbbbb")
    charts = [picture.pie(210, 180), picture.curve(660, 180)]
    picture.image.save(compressed := io.BytesIO(), "JPEG", quality=60)
    picture.image = Image.open(compressed)
    picture.check(charts, chrome)


@pytest.mark.parametrize("caption_at", [245, 560])
def test_a_chart_is_cut_from_a_page_with_its_caption(caption_at):
    picture = Picture(820, 1160)
    others = [picture.paragraph(120, 80), picture.paragraph(120, 600), picture.table(120, 780)]
    caption = picture.write(120, caption_at, "Figure 3: Revenue in each quarter of the last year")
    picture.check([enclose([picture.bars(180, 255), caption])], others)


@pytest.mark.parametrize("kind", ["bars", "curve", "pie", "rows"])
def test_a_chart_with_its_notes_is_left_alone(kind):
    picture = Picture(560, 480)
    getattr(picture, kind)(60, 0)
    picture.paragraph(10, 330)
    picture.check([])


def test_groups_of_bars_under_subheadings_are_one_chart():
    picture = Picture(420, 900)
    for group in range(3):
        picture.rows(0, 290 * group)
    picture.check([])


def test_tables_and_signatures_are_no_charts():
    picture = Picture(820, 1160)
    picture.paragraph(120, 80)
    picture.table(120, 260)
    picture.draw.line([(150 + 30 * i, 600 + 50 * (i % 2)) for i in range(9)], "black", 2)
    for i, part in enumerate((14, 3, 2021)):
        picture.write(160 + 90 * i, 675, part)
    picture.check([])


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (600, 400)])
@pytest.mark.parametrize("count", [0, 9])
def test_a_blank_picture_has_no_panels(size, count):
    lines = [TextLine("7", (0, 0, 1, 1), 1.0)] * count
    assert find_panels(Image.new("RGB", size, "white"), lines) == []
