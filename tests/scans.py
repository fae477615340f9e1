"""Pictures of printed pages, drawn from their texts."""

from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw, ImageFilter, ImageFont

FONTS = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
STYLES = [("DejaVuSans", 16), ("STIXGeneral", 26), ("DejaVuSansMono-Bold", 20), ("DejaVuSerif", 34)]


class Scan:
    """A page on which places and sizes are given in ems. It is drawn large and then reduced."""

    def __init__(self, font="DejaVuSans", size=20, ems=(30, 10)):
        self._font, self._em = FONTS / f"{font}.ttf", 3 * size
        self._page = Image.new("RGB", [self._em * side for side in ems], "white")
        self._pen = ImageDraw.Draw(self._page)

    def text(self, x, y, text, size=1.0):
        """Write on the baseline `y`, and return where the text ends."""
        font = ImageFont.truetype(self._font, size * self._em)
        self._pen.text(self._pixels(x, y), text, "black", font, "ls")
        return x + font.getlength(text) / self._em

    def line(self, *corners, width=0.07):
        self._pen.line(self._pixels(*corners), "black", round(width * self._em))

    def choice(self, x, y, mark, round_=False, side=0.85):
        """A check box or a radio button, with a "cross", a "tick", a "dot" or no mark."""
        draw = self._pen.ellipse if round_ else self._pen.rectangle
        y += side / 2 - 0.35
        draw(self._pixels(x, y - side, x + side, y), None, "black", round(0.07 * self._em))
        if mark == "cross":
            self.line(x, y, x + side, y - side)
            self.line(x, y - side, x + side, y)
        elif mark == "tick":
            self.line(
                x + 0.2 * side,
                y - side / 2,
                x + 0.4 * side,
                y - 0.2 * side,
                x + 1.1 * side,
                y - 1.15 * side,
                width=0.1,
            )
        elif mark == "dot":
            inset = 0.27 * side
            draw(self._pixels(x + inset, y - side + inset, x + side - inset, y - inset), "black")
        return x + side

    @property
    def image(self):
        return self._page.filter(ImageFilter.GaussianBlur(1)).reduce(3)

    def _pixels(self, *ems):
        return [value * self._em for value in ems]
