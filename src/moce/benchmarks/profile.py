"""The ability profile: a group of bars for each category, and a bar for each run."""

from pathlib import Path

from moce.benchmarks.compare import Comparison
from moce.schema.errors import InputError


def draw_profile(comparison: Comparison, path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{path}: a chart is saved as .png, .svg or .pdf")
    import matplotlib
    from matplotlib.figure import Figure

    names = ["overall", *comparison.runs[0].categories]
    thickness = 0.8 / len(comparison.runs)
    # Names come from users' files, where "$" is a dollar and not the start of a formula.
    with matplotlib.rc_context({"text.parse_math": False}):
        page = Figure(
            figsize=(max(6, 1.5 + 0.45 * len(names) * len(comparison.runs)), 4.5),
            layout="constrained",
        )
        axes = page.subplots()
        for number, entry in enumerate(comparison.runs):
            figures = [entry.score, *entry.categories.values()]
            scores = [figure.score or 0 for figure in figures]
            ranges = [f.interval or (s, s) for f, s in zip(figures, scores, strict=True)]
            errors = [
                [abs(r[end] - s) for r, s in zip(ranges, scores, strict=True)] for end in (0, 1)
            ]
            places = [at - 0.4 + (number + 0.5) * thickness for at in range(len(names))]
            bars = axes.bar(places, scores, thickness, yerr=errors, ecolor="0.35", label=entry.run)
            axes.bar_label(bars, fmt="%.0f", fontsize=8)
        counts = [
            f.count for f in (comparison.runs[0].score, *comparison.runs[0].categories.values())
        ]
        labels = [
            f"{name}\n({count})".replace(" ", "\n")
            for name, count in zip(names, counts, strict=True)
        ]
        axes.set_xticks(range(len(names)), labels)
        axes.set(
            ylim=(0, 108),
            ylabel=f"{comparison.metric}, with 95% interval",
            title=comparison.benchmark,
        )
        axes.spines[["top", "right"]].set_visible(False)
        page.legend(loc="outside lower center", ncols=min(len(comparison.runs), 3), frameon=False)
        page.savefig(path, dpi=150)
