"""Pixels of any depth, colour space or transparency as 8-bit RGB."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms

from moce.schema.errors import InputError


def to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        values = np.asarray(image)
        grey = _to_bytes(values)
        if "transparency" in image.info:
            grey[values == image.info["transparency"]] = 255
        return Image.fromarray(grey).convert("RGB")
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        srgb = ImageCms.createProfile("sRGB")
        managed = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB")
        assert managed is not None
        return managed
    if image.has_transparency_data:
        rgba = (image.convert("LA") if image.mode == "La" else image).convert("RGBA")
        page = Image.new("RGB", image.size, "white")
        page.paste(rgba, mask=rgba)
        return page
    return image if image.mode == "RGB" else image.convert("RGB")


def _to_bytes(values: NDArray[Any]) -> NDArray[np.uint8]:
    """Scale by the narrowest usual range that holds the values: 0-1, 8 bits or 16 bits."""
    if values.dtype == np.uint8:
        return values
    peak = values.max()
    if not (values.min() >= 0 and peak <= 65535):
        raise InputError("pixel values must lie between 0 and 1, 255 or 65535")
    full = 1 if values.dtype.kind in "bf" and peak <= 1 else 255 if peak <= 255 else 65535
    scaled: NDArray[np.uint8] = np.rint(values * np.float32(255 / full)).astype(np.uint8)
    return scaled


def from_array(array: NDArray[Any]) -> Image.Image:
    shaped = array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= 4)
    if not shaped or not array.size or array.dtype.kind not in "buif":
        raise InputError(
            "an image array holds numbers as height x width, or height x width x 1 to 4 channels, "
            f"not {array.dtype} {array.shape}"
        )
    return Image.fromarray(_to_bytes(array[..., 0] if array.shape[2:] == (1,) else array))
