"""Draw the example receipt and chart. Run it from anywhere; it writes beside itself."""

from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFont

HERE = Path(__file__).parent

RECEIPT = [
    ("HARBOUR BAKERY LTD",),
    ("12 Quay Street",),
    ("Portsmouth PO1 2AB",),
    (),
    ("Date: 14/03/2025", "Receipt No: 4821"),
    (),
    ("Sourdough loaf", "4.50"),
    ("Almond croissant", "3.20"),
    ("Flat white", "3.80"),
    (),
    ("Subtotal", "11.50"),
    ("Tax", "2.30"),
    ("Total", "13.80"),
    ("Cash", "20.00"),
    ("Change", "6.20"),
]


def receipt() -> None:
    page = Image.new("L", (520, 700), "white")
    pen, font = ImageDraw.Draw(page), ImageFont.load_default(24)
    for row, cells in enumerate(RECEIPT):
        places = [(260, "mm")] if len(cells) == 1 else [(30, "lm"), (490, "rm")]
        for text, (x, anchor) in zip(cells, places, strict=False):
            pen.text((x, 50 + 42 * row), text, font=font, fill="black", anchor=anchor)
    page.save(HERE / "receipt.png", optimize=True)


def chart() -> None:
    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.subplots()
    colours = ["tab:blue", "tab:orange", "tab:green", "tab:red"]
    axes.bar_label(
        axes.bar(["North", "South", "East", "West"], [41.5, 28, 67, 53.2], color=colours)
    )
    axes.set(title="Sales by region", ylabel="Sales", ylim=(0, 75))
    figure.savefig(HERE / "chart.png", dpi=100, metadata={"Software": None})


if __name__ == "__main__":
    receipt()
    chart()
