"""Lines of text, from RapidOCR."""

import logging
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from hashlib import sha256
from importlib.metadata import version
from importlib.resources import files
from itertools import chain
from typing import Any, Literal, Self
from unicodedata import bidirectional

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from platformdirs import user_cache_path
from pydantic import Field, FilePath, model_validator

from moce.documents.characters import Character, RawLine
from moce.documents.layout import reading_order
from moce.documents.proofread import proofread
from moce.evidence.geometry import Box, area, clip, enclose, height, overlap_x, overlap_y
from moce.evidence.records import TextLines
from moce.experts.tilt import Bearing, Quad, bearing, rounded, slopes
from moce.models.heap import resident
from moce.models.threads import cores, waiting
from moce.schema.errors import MoceError
from moce.schema.expert import Card, Request, check_lines
from moce.schema.runtime import Options, Runtime

log = logging.getLogger(__name__)

_MIN_SIDE = 736
_MAX_ENLARGEMENT = 2.5
_WINDOW_PIXELS = 1_500_000
"""The finder needs 220 bytes a pixel."""
_WINDOW_OVERLAP = 192
_STRIDE = 32
_FINDER = "PP-OCRv6_det_small.onnx"
_LARGE_PROCESS = 2_800_000_000
"""Bytes. Beyond them, the finder gives back its memory after each window."""
_SURE = 0.9
_LEGIBLE = 0.8

Language = Literal[
    "arabic",
    "cyrillic",
    "devanagari",
    "greek",
    "hebrew",
    "korean",
    "tamil",
    "telugu",
    "thai",
    "vietnamese",
]
_CODES = {
    "greek": "el",
    "tamil": "ta",
    "telugu": "te",
    "thai": "th",
    "hebrew": "arabic",
    "vietnamese": "latin",
}
"""RapidOCR's names, where they differ. It puts "arabic" lines in order from right to left."""


def _unset(value: object) -> bool:
    """Left out of the recorded settings, so that runs begun before it existed still resume."""
    return value is None


class OcrOptions(Options):
    threshold: float = Field(0.6, ge=0, le=1)
    """Lines read with less confidence are dropped."""
    side: int = Field(1280, ge=_MIN_SIDE, le=2560)
    """The limit on the shorter side while lines are sought. They are read at full size."""
    language: Language | None = Field(None, exclude_if=_unset)
    """The script to read, for which a recogniser is downloaded. The bundled one has Latin, Chinese
    and Japanese."""
    recogniser: FilePath | None = Field(None, exclude_if=_unset)
    """A PP-OCR recogniser to use in place of either, as an ONNX file that lists its characters."""

    @model_validator(mode="after")
    def _has_recogniser(self) -> Self:
        if self.language in ("hebrew", "vietnamese") and not self.recogniser:
            raise ValueError(
                f"RapidOCR has no recogniser for {self.language}; name a file in "
                "experts.ocr.recogniser, or leave the text to the answerer"
            )
        return self


class Ocr:
    engine = "onnxruntime"
    card = Card(
        name="ocr",
        summary="Reads lines of text and gives their boxes, in reading order",
        model="rapidocr",
        provides="text",
        cost=1.0,
    )

    def __init__(self, options: OcrOptions, runtime: Runtime) -> None:
        self.options = options
        self._finder: Any = None

    @cached_property
    def identity(self) -> str:
        name, file = f"rapidocr@{version('rapidocr')}", self.options.recogniser
        if file:
            return f"{name}+{sha256(file.read_bytes()).hexdigest()[:12]}"
        return f"{name}+{self.options.language}" if self.options.language else name

    def load(self) -> None:
        if self._finder is not None:
            return
        log.info("Loading RapidOCR")
        # ONNX Runtime reports to Microsoft unless this is set before it starts.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        from rapidocr import RapidOCR

        self._threads = cores()
        params = {
            "Global.log_level": "critical",
            "Global.return_word_box": True,
            # One line at a time and little padding: on a CPU, batches only add blank pixels.
            "Rec.rec_batch_num": 1,
            "Rec.rec_img_shape": [3, 48, 96],
            "EngineConfig.onnxruntime.enable_cpu_mem_arena": True,
        }
        # A line is too small to share among cores, so each core reads lines of its own.
        params["EngineConfig.onnxruntime.intra_op_num_threads"] = 1
        reader = RapidOCR(params=params | self._recogniser())
        # RapidOCR opens each of its models at first use, and raises errors of many classes.
        blank = np.zeros((_STRIDE, _STRIDE, 3), np.uint8)
        try:
            reader.recognize_txt([blank])
        except Exception as error:
            name = self.options.recogniser or self.options.language or "Latin"
            raise MoceError(
                f"could not load OCR's recogniser for {name}: {error}. "
                "experts.ocr.recogniser can name an ONNX file on this machine"
            ) from error
        self._reader, self._finder = reader, _Finder(self._threads)

    def _recogniser(self) -> dict[str, Any]:
        """RapidOCR's settings for a recogniser other than the bundled one."""
        from rapidocr import LangRec, ModelType, OCRVersion

        params: dict[str, Any] = {}
        if language := self.options.language:
            params = {
                "Rec.lang_type": LangRec(_CODES.get(language, language)),
                "Rec.ocr_version": OCRVersion.PPOCRV5,
                "Rec.model_type": ModelType.MOBILE,
                # RapidOCR would download into its own package, which may be read-only.
                "Global.model_root_dir": str(user_cache_path("rapidocr")),
            }
        if self.options.recogniser:
            params["Rec.model_path"] = str(self.options.recogniser)
        return params

    def run(self, image: Image.Image, request: Request) -> TextLines:
        self.load()
        with waiting(), ThreadPoolExecutor(self._threads) as pool:
            quads = self._find(image)
            check_lines(len(quads))

            def read(numbers: Sequence[int]) -> dict[int, tuple[RawLine, bool]]:
                lines = pool.map(lambda at: self._line(image, quads[at]), numbers)
                return dict(zip(numbers, lines, strict=True))

            angle, sample, level = bearing(quads) if request.straighten else Bearing()
            done = read([*sample, *level])
            over = [done[at][1] for at in sample if _legible(done[at][0])]
            # Across a sideways page's columns, the finder sees level lines that do not read.
            upright = 2 * sum(_legible(done[at][0]) for at in level) >= max(len(level), 1)
            tilt = rounded(angle + 180 * (2 * sum(over) > len(over)))
            if tilt and len(over) > 1 and not upright:
                return TextLines((), tilt=tilt)
            done |= read([at for at in range(len(quads)) if at not in done])
        lines = [line for _, (line, _) in sorted(done.items())]
        kept = proofread(image, lines, self.options.threshold)
        orders = (reading_order(kept, slope) for slope in slopes(quads))
        return TextLines(min(orders, key=lambda order: len({line.row for line in order})))

    def _line(self, image: Image.Image, quad: Quad) -> tuple[RawLine, bool]:
        """Also whether it had to be turned over."""
        from rapidocr.utils.process_img import get_rotate_crop_image

        box = _bounds(quad, image.size)
        corners = quad - np.array(box[:2], np.float32)
        crop = get_rotate_crop_image(_bgr(image.crop(box)), corners)
        left, right = quad[[0, 3], 0].mean(), quad[[1, 2], 0].mean()
        across, down = np.linalg.norm(quad[[1, 3]] - quad[0], axis=1)
        line = RawLine(box, self._recognise(crop, left, right), bool(down < 1.5 * across))
        if any(bidirectional(letter) in ("R", "AL") for letter in line.text):
            line = line._replace(level=False)
        # A line that reads badly may run upwards, as on a chart's axis.
        if line.score < _SURE and crop.shape[1] > 3 * crop.shape[0]:
            turned = RawLine(box, self._recognise(crop[::-1, ::-1], right, left), level=False)
            if turned.score > line.score + 0.05 and len(turned.text) >= len(line.text):
                return turned, True
        return line, False

    def _find(self, image: Image.Image) -> list[Quad]:
        """Search window by window along the longer side, so that a long page stays legible."""
        short = min(image.size)
        scale = min(max(1, _MIN_SIDE / short), _MAX_ENLARGEMENT, self.options.side / short)
        size = [max(round(side * scale), _STRIDE) for side in image.size]
        scaled = image.resize((size[0], size[1]), Image.Resampling.BILINEAR)
        along = int(size[1] > size[0])
        length = max(_WINDOW_PIXELS // size[1 - along], size[1 - along])
        quads: list[Quad] = []
        for start in range(0, max(size[along] - _WINDOW_OVERLAP, 1), length - _WINDOW_OVERLAP):
            corner, end = [0, 0], list(size)
            corner[along], end[along] = start, min(start + length, size[along])
            window = _bgr(scaled.crop((corner[0], corner[1], end[0], end[1])))
            if len(found := self._finder(window)):
                placed = (found + corner) * np.divide(image.size, size)
                quads = _join(quads, list(placed.astype(np.float32)), image.size)
        return [quad for quad in quads if np.linalg.norm(quad[0] - quad[[1, 3]], axis=1).min() >= 2]

    def _recognise(
        self, crop: NDArray[np.uint8], left: float, right: float
    ) -> tuple[Character, ...]:
        """The characters of a line that reaches from `left` to `right` in the picture."""
        result = self._reader.recognize_txt([np.ascontiguousarray(crop)])
        (text,), (found,) = result.txts, result.word_results
        columns = chain.from_iterable(found.word_cols)
        characters, x = [], float(left)
        for letter, score in zip(text, found.confs, strict=False):
            if not letter.isspace():
                x = float(left + (right - left) * (next(columns) + 0.5) / found.line_txt_len)
            characters.append(Character(letter, x, score))
        return tuple(characters)


class _Finder:
    """RapidOCR's finder of lines, in a session of our own: it has no settings for these."""

    def __init__(self, threads: int) -> None:
        from onnxruntime import InferenceSession, RunOptions, SessionOptions
        from rapidocr.ch_ppocr_det.utils import DBPostProcess

        options = SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 4
        options.enable_mem_pattern = False
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        path = files("rapidocr") / "models" / _FINDER
        self._session = InferenceSession(str(path), options, ["CPUExecutionProvider"])
        self._outlines = DBPostProcess(0.3, 0.5, 10_000, 1.6, use_dilation=True)
        self._shrinking = RunOptions()
        self._shrinking.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")

    def __call__(self, window: NDArray[np.uint8]) -> NDArray[Any]:
        import cv2
        from rapidocr.ch_ppocr_det import TextDetector

        down, across = (round(side / _STRIDE) * _STRIDE for side in window.shape[:2])
        pixels = cv2.resize(window, (across, down)).transpose(2, 0, 1).astype(np.float32, "C")
        pixels /= 127.5
        pixels -= 1
        # Taking its memory anew for each window costs half as much time again.
        options = self._shrinking if resident() > _LARGE_PROCESS else None
        (heat,) = self._session.run(None, {"x": pixels[None]}, options)
        return np.asarray(TextDetector.sorted_boxes(self._outlines(heat, window.shape[:2])[0]))


def _legible(line: RawLine) -> bool:
    return line.score >= _LEGIBLE and len(line.text) > 1


def _bgr(image: Image.Image) -> NDArray[np.uint8]:
    return np.ascontiguousarray(np.asarray(image)[..., ::-1])


def _bounds(quad: Quad, size: tuple[int, int]) -> Box:
    return clip([*quad.min(0), *quad.max(0)], size)


def _join(earlier: list[Quad], new: list[Quad], size: tuple[int, int]) -> list[Quad]:
    """Add a window's lines, uniting those that the window before saw too, whole or in part."""
    kept = {_bounds(quad, size): quad for quad in earlier}
    added = []
    for quad in new:
        box = _bounds(quad, size)
        twins = [
            other
            for other in kept
            if overlap_x(box, other) > 0
            and overlap_y(box, other) > 0.6 * min(height(box), height(other))
        ]
        if twins:
            x0, y0, x1, y1 = united = enclose([box, *twins])
            seen = {box: quad} | {twin: kept.pop(twin) for twin in twins}
            # A line that one window saw whole keeps its slant.
            whole = area(largest := max(seen, key=area)) > 0.8 * area(united)
            square = np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]], np.float32)
            kept[united] = seen[largest] if whole else square
        else:
            added.append(quad)
    return [*kept.values(), *added]
