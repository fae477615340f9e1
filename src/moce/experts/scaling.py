"""Bringing pictures to a size that any processor takes, and scores to a common scale."""

from PIL import Image

from moce.evidence.geometry import Box
from moce.evidence.records import Detection

_SURE_ODDS = 9
_MIN_SIDE = 32
_MAX_ASPECT = 16


def fitted(image: Image.Image, longest: int) -> Image.Image:
    """No larger than `longest`. A speck or a strip is stretched, so positions keep their shares."""
    scale = min(1.0, longest / max(image.size))
    least = max(_MIN_SIDE, round(max(image.size) * scale) // _MAX_ASPECT)
    across, down = (max(round(side * scale), least) for side in image.size)
    return image.resize((across, down), Image.Resampling.BILINEAR)


def detection(label: str, box: Box, score: float, sure: float) -> Detection:
    """Shift a score's log-odds so that `sure` weighs as much as 0.9 does from DETR."""
    favour, against = _SURE_ODDS * score * (1 - sure), (1 - score) * sure
    return Detection(label, box, round(favour / (favour + against), 3), round(score, 3))
