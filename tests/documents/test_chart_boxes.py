"""On charts drawn by matplotlib, each value and colour is tied to its own bar or slice."""

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from PIL import Image

from moce.documents.charts.ground import ground
from moce.documents.charts.parse import parse_table
from moce.documents.layout import reading_order
from moce.evidence.geometry import clip, iou
from moce.evidence.records import TextLine

NAMES = ["Northern Isles", "Coast", "Western Highlands", "Valley", "Lakes"]
COLOURS = ["#d62728", "#2ca02c", "#1f77b4", "#ff7f0e", "#9467bd"]
VALUES = [30, 6, 30, 19, 6]
orders = pytest.mark.parametrize("order", [[0, 1, 2, 3, 4], [4, 2, 3, 0, 1]])


class Chart:
    def __init__(self):
        self.canvas = FigureCanvasAgg(Figure((7, 5), layout="constrained"))
        self.axes = self.canvas.figure.subplots()

    def box(self, artist):
        x0, y0, x1, y1 = artist.get_window_extent().extents
        return clip((x0, 500 - y1, x1, 500 - y0), (700, 500))

    def ground(self, texts, header, rows):
        """The table, as a model might list it, tied to the chart and to these of its texts."""
        self.canvas.draw()
        image = Image.fromarray(np.asarray(self.canvas.buffer_rgba())).convert("RGB")
        lines = reading_order([TextLine(text.get_text(), self.box(text), 0.99) for text in texts])
        text = "\n".join(" | ".join(map(str, row)) for row in [header, *rows])
        return ground(parse_table(text), lines, image)

    def check(self, names, numbers, shapes, order):
        table = self.ground([*names, *numbers], "xy", [(NAMES[at], VALUES[at]) for at in order])
        assert [cell.box for cell in table.items] == [self.box(numbers[at]) for at in order]
        for swatch, at in zip(table.swatches, order, strict=True):
            assert swatch.rgb == pytest.approx(np.multiply(to_rgb(COLOURS[at]), 255), abs=3)
            assert iou(swatch.box, self.box(shapes[at])) > 0.7


@orders
@pytest.mark.parametrize("style", ["plain", "slanted", "grid", "touching", "level", "inside"])
def test_bars(style, order):
    chart = Chart()
    draw = chart.axes.barh if style == "level" else chart.axes.bar
    bars = draw(NAMES, VALUES, 1.0 if style == "touching" else 0.6, color=COLOURS)
    numbers = chart.axes.bar_label(bars, label_type="center" if style == "inside" else "edge")
    chart.axes.grid(style == "grid")
    if style == "slanted":
        chart.axes.set_xticks(NAMES, NAMES, rotation=25, ha="right")
    axis = chart.axes.yaxis if style == "level" else chart.axes.xaxis
    chart.check(axis.get_ticklabels(), numbers, bars, order)


@orders
@pytest.mark.parametrize("start", [0, 100, 230])
@pytest.mark.parametrize("style", ["labels", "legend", "ring"])
def test_slices(style, start, order):
    chart = Chart()
    slices, names, numbers = chart.axes.pie(
        VALUES,
        labels=None if style == "legend" else NAMES,
        colors=COLOURS,
        autopct=lambda share: f"{share * sum(VALUES) / 100:.0f}",
        pctdistance=0.75,
        startangle=start,
        wedgeprops={"width": 0.5, "edgecolor": "white"} if style == "ring" else None,
    )
    if style == "legend":
        names = chart.axes.legend(slices, NAMES, loc="upper left", bbox_to_anchor=(1, 1)).texts
    chart.check(names, numbers, slices, order)


@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
@pytest.mark.parametrize("style", ["grouped", "stacked", "level"])
def test_equal_values_of_two_series_go_by_their_colours(style, order):
    chart, series, values = Chart(), ["Buses", "Trams"], np.array([[30, 12, 25], [30, 25, 25]])
    draw, numbers = chart.axes.barh if style == "level" else chart.axes.bar, []
    for at, name in enumerate(series):
        if style == "grouped":
            bars = draw(np.arange(3) + 0.35 * at - 0.17, values[at], 0.35, label=name)
        else:
            bars = draw(range(3), values[at], 0.6, values[0] * at, label=name)
        numbers.append(
            chart.axes.bar_label(bars, label_type="edge" if style == "grouped" else "center")
        )
    axis = chart.axes.yaxis if style == "level" else chart.axes.xaxis
    axis.set_ticks(range(3), NAMES[:3])
    legend = chart.axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    table = chart.ground(
        [*axis.get_ticklabels(), *legend.texts, *numbers[0], *numbers[1]],
        ["x", *(series[at] for at in order)],
        [[NAMES[row], *values[order, row]] for row in range(3)],
    )
    expected = [chart.box(numbers[at][row]) for row in range(3) for at in order]
    assert [cell.box for cell in table.items] == expected
    assert [swatch.colour for swatch in table.swatches] == [["blue", "orange"][at] for at in order]
