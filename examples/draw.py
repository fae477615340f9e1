"""Draw the example files. It needs the `dev` extra, and writes beside itself."""

from pathlib import Path

import cv2
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFont
from reportlab.pdfgen.canvas import Canvas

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

# Vendor, number, date, due date, items, and how far the printed total is off.
INVOICES = {
    "paper": (
        *("Alder Paper Ltd", "AP-2041", "3 March 2025", "2 April 2025"),
        [("Copy paper, box", 12, 18.5), ("Envelopes, pack", 5, 7.2), ("Toner", 2, 64.0)],
        0,
    ),
    "repairs": (
        *("Birch Repairs Ltd", "BR-0317", "17 March 2025", "31 March 2025"),
        [("Labour, hours", 3, 45.0), ("Door hinge", 4, 8.75)],
        10,
    ),
}


def invoice(name: str) -> None:
    vendor, number, date, due, items, error = INVOICES[name]
    net = sum(count * price for _, count, price in items)
    (HERE / "invoices").mkdir(exist_ok=True)
    page = Canvas(str(HERE / "invoices" / f"{name}.pdf"), invariant=True)
    page.setFont("Helvetica-Bold", 16)
    page.drawString(60, 780, vendor)
    page.drawRightString(535, 780, "Invoice")
    page.setFont("Helvetica", 10)
    for row, text in enumerate(["4 Mill Lane", "Leeds LS1 4AB", "United Kingdom"]):
        page.drawString(60, 760 - 14 * row, text)
    for row, text in enumerate(["Bill to:", "Harbour Bakery Ltd", "12 Quay Street"]):
        page.drawString(60, 690 - 14 * row, text)
    for row, pair in enumerate(
        {"Invoice number:": number, "Invoice date:": date, "Due date:": due}.items()
    ):
        page.drawString(360, 690 - 14 * row, pair[0])
        page.drawRightString(535, 690 - 14 * row, pair[1])
    rows = [("Description", "Quantity", "Unit price", "Amount")]
    rows += [(item, str(n), f"{price:.2f}", f"{n * price:.2f}") for item, n, price in items]
    for row, (item, *figures) in enumerate(rows):
        page.drawString(60, 600 - 20 * row, item)
        for x, figure in zip((355, 445, 535), figures, strict=True):
            page.drawRightString(x, 600 - 20 * row, figure)
    for y in (614, 594, 614 - 20 * len(rows)):
        page.line(60, y, 535, y)
    sums = {"Net:": net, "VAT 20%:": net / 5, "Total:": net * 1.2 + error}
    for row, (label, amount) in enumerate(sums.items()):
        page.drawString(400, 460 - 16 * row, label)
        page.drawRightString(535, 460 - 16 * row, f"\N{POUND SIGN}{amount:.2f}")
    page.save()


def qr_code() -> None:
    code = Image.fromarray(cv2.QRCodeEncoder.create().encode("Table 12"))
    code.resize((code.width * 8,) * 2, Image.Resampling.NEAREST).save(HERE / "qr-expert/code.png")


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
    qr_code()
    for name in INVOICES:
        invoice(name)
