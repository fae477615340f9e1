"""The table behind a chart, from DePlot, with a forecast of its text that speeds up decoding."""

from collections.abc import Sequence
from functools import cache

from PIL import Image
from pydantic import Field
from rapidfuzz import fuzz, process

from moce.documents.charts.parse import parse_table
from moce.evidence.geometry import centre
from moce.evidence.records import Table, TextLine
from moce.evidence.values import parse_number
from moce.experts.base import Pix2StructExpert
from moce.models.checkpoint import Checkpoint
from moce.schema.expert import Card, Request

INSTRUCTION = "Generate underlying data table of the figure below:"
_BLANK_SQUARE = 2
"""With four patches a side, DePlot loses track of rows. A named precision turns merging off."""
_CELLS_AHEAD = 2
_OFF_AXIS = 4
"""How much further a label counts for standing beside the axis rather than along it."""


class DeplotOptions(Checkpoint):
    model: str = "google/deplot"
    max_patches: int = Field(2048, ge=64, le=4096)
    max_tokens: int = Field(768, ge=8, le=4096)
    """A longer table is cut short, and marked as incomplete."""


class Deplot(Pix2StructExpert[DeplotOptions]):
    @property
    def card(self) -> Card:
        return Card(
            name="deplot",
            summary="Reads a chart into a table",
            model=self.options.model,
            provides="table",
            cost=5.0,
        )

    def run(self, image: Image.Image, request: Request) -> Table:
        self.load()
        text, finished = self.model.read(
            image,
            INSTRUCTION,
            max_patches=self.options.max_patches,
            max_tokens=self.options.max_tokens,
            forecast=Forecast(request.lines),
            merge=_BLANK_SQUARE if self.runtime.precision == "auto" else 1,
        )
        return parse_table(text, finished=finished)


class Forecast:
    """Guesses what DePlot writes next, so that several tokens are checked in one pass.

    The next label stands next to the last one, and a row's values in line with its label.
    """

    def __init__(self, lines: Sequence[TextLine]) -> None:
        self._texts = [line.text for line in lines]
        self._centres = [centre(line.box) for line in lines]
        self._values = {
            at: text.replace(" ", "").replace(",", "")
            for at, text in enumerate(self._texts)
            if parse_number(text) is not None
        }
        self._line_of = cache(self._find_line)

    def __call__(self, written: str) -> str:
        """What may follow `written`, in the form `label | value \\n label | value`."""
        text = written
        for _ in range(_CELLS_AHEAD):
            rows = [[cell.strip() for cell in row.split("|")] for row in text.split("\n")]
            header, *body = rows[1:] if rows[0][0] == "TITLE" and len(rows) > 1 else rows
            begun = rows[-1][-1]
            cell = self._complete(body, begun) if body else self._heading(begun)
            if cell is None and not begun:
                break
            ending = " \n" if len(rows[-1]) >= max(len(header), 2) else " |"
            settled = text[: max(map(text.rfind, "|\n")) + 1]
            whole = f"{settled} {cell or begun}".lstrip() + ending
            text = whole if whole.startswith(text) else text + " "
        return text[len(written) :]

    def _heading(self, begun: str) -> str | None:
        """The first printed line that starts as the header's last cell does."""
        return next((text for text in self._texts if begun and text.startswith(begun)), None)

    def _complete(self, body: list[list[str]], begun: str) -> str | None:
        """The whole of the last row's last cell: an unused label, or a value near its label."""
        if len(body[-1]) == 1:
            taken = [self._line_of(row[0]) for row in body[:-1]]
            free = {at: text for at, text in enumerate(self._texts) if at not in taken}
            return self._nearest(free, begun, taken[-1] if taken else None, along=1)
        label = self._line_of(body[-1][0])
        free = {
            at: text
            for at, text in self._values.items()
            if at != label and text not in body[-1][:-1]
        }
        return self._nearest(free, begun, label, along=0)

    def _nearest(
        self, free: dict[int, str], begun: str, anchor: int | None, along: int
    ) -> str | None:
        fitting = [at for at, text in free.items() if text.startswith(begun)]
        if anchor is None or not fitting:
            return free[fitting[0]] if fitting and begun else None

        def cost(at: int) -> float:
            pairs = zip(self._centres[at], self._centres[anchor], strict=True)
            near, far = sorted(abs(a - b) for a, b in pairs)
            return _OFF_AXIS * near + along * far

        return free[min(fitting, key=cost)]

    def _find_line(self, label: str) -> int | None:
        best = process.extractOne(label, self._texts, scorer=fuzz.ratio, score_cutoff=50)
        return best[2] if best else None
