"""An ablation's pictures: its accuracies, its learning curves and what the LVIP head imagines."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from moce.cogsense.puzzle import pixels
from moce.cogsense.training.results import Result
from moce.schema.errors import InputError

if TYPE_CHECKING:
    from moce.cogsense.training.measures import Imagined

_WAYS = {"greedy": "one greedy reply", "sampled": "chosen from sampled rationales"}


def plot_results(rows: Sequence[Result], chance: float, path: Path) -> None:
    """Bars for one seed's variants, and below them any learning curves."""
    curves = {row["variant"]: [row] for row in rows if row.get("curve")}
    figure = Figure((9, 8 if curves else 4), layout="constrained")
    axes, *below = figure.subplots(1 + bool(curves), squeeze=False).flat
    ways = [way for way in _WAYS if all(row[way] is not None for row in rows)]
    for at, way in enumerate(ways):
        places = np.arange(len(rows)) + 0.4 * at - 0.2 * (len(ways) - 1)
        bars = axes.bar(places, [row[way] for row in rows], 0.4, label=_WAYS[way])
        axes.bar_label(bars, fmt="%.1f")
    axes.axhline(chance, color="grey", linestyle="--", label="chance")
    axes.set_xticks(range(len(rows)), [row["variant"] for row in rows])
    axes.set(ylim=(0, 115), ylabel=f"Accuracy on {rows[0]['questions']} unseen puzzles, %")
    axes.legend(loc="upper center", ncols=3, frameon=False)
    if curves:
        _draw_curves(below[0], curves)
    figure.savefig(path, dpi=120)


def plot_curves(variants: dict[str, list[Result]], path: Path) -> None:
    curves = {name: rows for name, rows in variants.items() if rows[0].get("curve")}
    if not curves:
        raise InputError("these runs have no learning curves; run them with ablation.curve set")
    _draw_curves((figure := Figure((5, 3.2), layout="constrained")).subplots(), curves)
    figure.savefig(path, dpi=90)


def _draw_curves(axes: Any, variants: dict[str, list[Result]]) -> None:
    """Each variant's mean over seeds, in a band of one standard error."""
    for name, rows in variants.items():
        updates, scores = np.array([row["curve"] for row in rows], float).transpose(2, 0, 1)
        shares, mean = 100 * updates[0] / updates[0, -1], scores.mean(0)
        (line,) = axes.plot(shares, mean, marker=".", label=name)
        if len(rows) > 1:
            error = scores.std(0, ddof=1) / len(rows) ** 0.5
            axes.fill_between(shares, mean - error, mean + error, color=line.get_color(), alpha=0.2)
    axes.set(xlabel="Share of the variant's own updates, %", ylabel="Greedy accuracy, %")
    axes.legend(frameon=False, fontsize="small")


def draw_imagined(items: Sequence["Imagined"], path: Path) -> None:
    """A row for each puzzle: its question, its right option, and the nearest pictures."""
    asked = max(len(item.puzzle.image) for item in items)
    columns = asked + 1 + len(items[0].nearest)
    figure = Figure((columns, len(items) + 0.4))
    axes = figure.add_axes((0, 0, 1, len(items) / (len(items) + 0.4)))
    for row, (puzzle, nearest) in enumerate(items):
        panels = [*puzzle.image, puzzle.panels[puzzle.target or 0], *nearest]
        for column, panel in enumerate(panels, asked - len(puzzle.image)):
            box = (column + 0.05, column + 0.95, row + 0.95, row + 0.05)
            axes.imshow(pixels(panel), extent=box)
    titles = {asked / 2: "Question", asked + 0.5: "Right option"}
    for middle, title in (
        titles | {(asked + 1 + columns) / 2: "Nearest to the prediction"}
    ).items():
        axes.text(middle, -0.1, title, ha="center")
    axes.set(xlim=(0, columns), ylim=(len(items), 0))
    axes.set_axis_off()
    figure.savefig(path, dpi=80)
