"""Boxes and pixels in bulk, as arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from moce.evidence.geometry import enclose

Array = NDArray[Any]

MOST = 200
"""Only so many marks and frames are weighed, the largest, since they are compared in pairs."""


def erase(image: Image.Image, text: Array, letters: Array) -> tuple[Array, Array]:
    """The colour planes with each line painted over, and the colour that most letters stand on."""
    pixels = np.array(image)
    x0, y0, x1, y1 = (text - [0, 0, 1, 1]).T
    corners = pixels[[y0, y0, y1, y1], [x0, x1, x0, x1]].swapaxes(0, 1).astype(np.int16)
    paper = np.median(corners.repeat(letters + 1, 0), axis=(0, 1)).astype(np.int16)
    # The corner nearest to the paper may lie off a bar, and the farthest on a letter.
    second = abs(corners - paper).sum(2).argsort(1)[:, 1]
    for box, colours, i in zip(text, corners, second, strict=True):
        crop(pixels, box)[:] = colours[i]
    return pixels.transpose(2, 0, 1).astype(np.int16, order="C"), paper


def ruled_sides(edges: Array) -> int:
    """How many of the four borders have a line along them."""
    sides = edges[:3], edges[-3:], edges.T[:3], edges.T[-3:]
    return sum(side.any(0).mean() > 0.8 for side in sides)


def crop(pixels: Array, box: Array) -> Array:
    return pixels[box[1] : box[3], box[0] : box[2]]


def largest(boxes: Array, count: int = MOST) -> Array:
    return boxes[np.argsort(extent(boxes).prod(1))][-count:]


def union(*boxes: Array) -> Array:
    return np.array(enclose(box.tolist() for box in boxes))


def extent(boxes: Array) -> Array:
    return boxes[..., 2:] - boxes[..., :2]


def gaps_of(a: Array, b: Array) -> Array:
    """The space between boxes along x and along y. It is negative where they overlap."""
    return np.maximum(a[..., :2], b[..., :2]) - np.minimum(a[..., 2:], b[..., 2:])


def inside(a: Array, b: Array, slack: float = 0) -> Array:
    held = (a[..., :2] >= b[..., :2] - slack) & (a[..., 2:] <= b[..., 2:] + slack)
    return np.asarray(held[..., 0] & held[..., 1])


def in_runs(mask: Array, length: int, axis: int) -> Array:
    """The pixels that lie in a straight run of at least `length`."""
    kept = np.moveaxis(mask.copy(), axis, 0)
    shifts = [min(2**i, length - 2**i) for i in range((length - 1).bit_length())]
    for shift in shifts:
        kept[:-shift] &= kept[shift:]
        kept[-shift:] = False
    for shift in shifts:
        kept[shift:] |= kept[:-shift]
    return np.moveaxis(kept, 0, axis)


def blobs(mask: Array) -> tuple[Array, Array]:
    """The box and the pixel count of each connected part, found by linking runs row to row."""
    stride = mask.shape[1] + 2
    flat = np.pad(mask, ((0, 0), (1, 1))).ravel()
    start, end = np.flatnonzero(flat[1:] != flat[:-1]).reshape(-1, 2).T
    first = end.searchsorted(start + stride)
    count = start.searchsorted(end + stride, "right") - first
    upper = np.repeat(np.arange(len(start)), count)
    lower = np.arange(len(upper)) + np.repeat(first - count.cumsum() + count, count)
    root = np.arange(len(start))
    while ((a := root[upper]) != (b := root[lower])).any():
        np.minimum.at(root, np.maximum(a, b), np.minimum(a, b))
        while (root != root[root]).any():
            root = root[root]
    order = root.argsort()
    heads = np.flatnonzero(np.diff(root[order], prepend=-1))
    runs = np.stack([start % stride, start // stride, end % stride, start // stride + 1], 1)[order]
    corners = [np.minimum.reduceat(runs[:, :2], heads), np.maximum.reduceat(runs[:, 2:], heads)]
    return np.hstack(corners), np.add.reduceat((end - start)[order], heads)
