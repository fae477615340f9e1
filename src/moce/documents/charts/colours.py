"""The colours in which a chart draws its series or its bars."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from moce.evidence.colours import name_colour
from moce.evidence.geometry import Box, centre, clip, height
from moce.evidence.order import spread_axis
from moce.evidence.records import Swatch, Table

Rgb = tuple[int, int, int]
Patch = tuple[Rgb, Box]


def find_swatches(
    table: Table, legend: Sequence[Box | None], image: Image.Image
) -> tuple[Swatch, ...]:
    """A colour for each series if there are several, and otherwise for each row."""
    colours = _Colours(image)
    # Years across the header are the x axis of a line chart, unless a legend gives each a colour.
    keys = {key[0] for box in legend if box and (key := colours.key(box))}
    dated = all(name[:4].isdigit() for name in table.series)
    by_row = len(table.series) == 1 or (dated and len(keys) <= len(legend) / 2)
    names, boxes = (table.labels, table.label_boxes) if by_row else (table.series, legend)
    found = [box for box in boxes if box]
    swatches = []
    for index, (name, box) in enumerate(zip(names, boxes, strict=True)):
        if box is None:
            continue
        patch = colours.bar(box, spread_axis(found)) if len(table.series) == 1 else None
        if patch := patch or colours.key(box) or colours.lettering(box):
            axis = "row" if by_row else "column"
            swatches.append(Swatch(axis, index, name, name_colour(patch[0]), *patch))  # type: ignore[arg-type]
    return tuple(swatches)


class _Colours:
    def __init__(self, image: Image.Image) -> None:
        self._image = image
        sample = image.resize((64, 64), Image.Resampling.NEAREST)
        self._paper = np.array(max(sample.getcolors(64 * 64) or [])[1])

    def key(self, box: Box) -> Patch | None:
        """The mark before a legend's entry. OCR sometimes takes it into the line's box."""
        size = min(height(box), 0.03 * self._image.height + 8)
        return self._solid((box[0] - 1.6 * size, box[1], box[0] + 0.8 * size, box[1] + size), 0.06)

    def bar(self, box: Box, axis: int) -> Patch | None:
        """The bar that starts at a label: above it, or to its right."""
        x, y = centre(box)
        reach = 0.12 * max(self._image.size)
        strip = (
            (box[2], y - 3, box[2] + reach, y + 3)
            if axis
            else (x - 3, box[1] - reach, x + 3, box[1])
        )
        return self._solid(strip, 0.04)

    def lettering(self, box: Box) -> Patch | None:
        """The colour of a label that is itself printed in the colour of its line."""
        pixels = np.asarray(self._image.crop(box)).reshape(-1, 3).astype(int)
        strength = np.abs(pixels - self._paper).sum(1)
        red, green, blue = map(
            int, np.median(pixels[strength >= np.quantile(strength, 0.95)], axis=0)
        )
        return ((red, green, blue), box) if np.ptp([red, green, blue]) > 30 else None

    def _solid(self, corners: Sequence[float], least: float) -> Patch | None:
        """The commonest colour that fills areas, which letters and grid lines do not."""
        x0, y0, *_ = box = clip(corners, self._image.size)
        pixels = np.asarray(self._image.crop(box)).astype(int)
        if min(pixels.shape[:2]) < 3:
            return None
        inner = pixels[1:-1, 1:-1]
        around = (pixels[:-2, 1:-1], pixels[2:, 1:-1], pixels[1:-1, :-2], pixels[1:-1, 2:])
        solid = np.all([np.abs(inner - other).sum(2) < 18 for other in around], axis=0)
        solid &= np.abs(inner - self._paper).sum(2) > 60
        if solid.mean() < least / 2:
            return None
        codes = (inner // 16) @ np.array([256, 16, 1])
        solid &= codes == np.bincount(codes[solid]).argmax()
        red, green, blue = map(int, np.median(inner[solid], axis=0))
        ys, xs = solid.nonzero()
        found = (x0 + xs.min(), y0 + ys.min(), x0 + xs.max() + 3, y0 + ys.max() + 3)
        return (red, green, blue), clip(found, self._image.size)
