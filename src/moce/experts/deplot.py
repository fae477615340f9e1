"""The table behind a chart, from DePlot."""

from PIL import Image
from pydantic import Field

from moce.evidence.charts.forecast import Forecast
from moce.evidence.charts.parse import parse_table
from moce.evidence.records import Table
from moce.experts.base import Pix2StructExpert
from moce.models.loading import Checkpoint
from moce.schema.expert import Card, Request

INSTRUCTION = "Generate underlying data table of the figure below:"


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
        )
        return parse_table(text, finished=finished)
