"""Everyday names for colours."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

NAMES = (
    *("black", "white", "gray", "brown", "pink"),
    *("red", "orange", "yellow", "green", "blue", "purple"),
)


def name_pixels(pixels: NDArray[np.uint8]) -> NDArray[np.intp]:
    """For each row of red, green and blue, the index of its name in `NAMES`."""
    hsv = np.asarray(Image.fromarray(pixels[None]).convert("HSV"))[0] / 255
    hue, saturation, value = hsv[:, 0] * 360, hsv[:, 1], hsv[:, 2]
    chroma = saturation * value
    neutral = (
        (saturation < 0.13) | (chroma < 0.08) | ((chroma < 0.15) & (value > 0.4) & (value < 0.7))
    )
    reddish = (hue < 12) | (hue >= 335)
    tests = [
        (value < 0.12) | (neutral & (value < 0.25)),
        neutral & (value > 0.8),
        neutral,
        (hue >= 12) & (hue < 50) & (value < 0.75),
        ((reddish & (saturation < 0.45)) | ((hue >= 305) & (hue < 335))) & (value > 0.7),
        reddish,
        hue < 40,
        hue < 66,
        hue < 182,
        hue < 255,
        hue < 335,
    ]
    return np.asarray(np.argmax(tests, axis=0))


def colour_shares(pixels: NDArray[np.uint8]) -> tuple[tuple[str, float], ...]:
    counts = np.bincount(name_pixels(pixels), minlength=len(NAMES)) / len(pixels)
    return tuple(
        (NAMES[index], round(float(counts[index]), 2))
        for index in np.argsort(-counts)
        if counts[index] >= 0.05
    )


def name_colour(rgb: tuple[int, int, int]) -> str:
    """A name with its shade, such as "dark blue"."""
    name = NAMES[name_pixels(np.array([rgb], np.uint8))[0]]
    if name == "white" and min(rgb) < 240:
        return "light gray"
    if name in ("black", "white"):
        return name
    if max(rgb) < 110:
        return f"dark {name}"
    return f"light {name}" if min(rgb) > 150 and name not in ("gray", "pink") else name


def lightness(rgb: tuple[int, int, int]) -> float:
    return (0.299 * rgb[0] + 0.587 * rgb[1] + 0.114 * rgb[2]) / 255
