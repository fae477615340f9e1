"""How well drafts keep to Bloom's hierarchy (the paper's Table 3) and to their evidence."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Any

from pydantic import BaseModel

from moce.benchmarks.citations import Delivered, delivered
from moce.benchmarks.report import ANSWERS, Run
from moce.io.rows import Row, read_rows
from moce.reasoning.bloom.parse import parse_steps, without_citations
from moce.reasoning.language.question import FILLER
from moce.reasoning.language.words import split_words, stems
from moce.schema.answer import LEVELS, Step
from moce.schema.errors import InputError

FAULTS = ("no steps", "out of order", "skipped step", "unknown id", "not in evidence")


class LevelUse(BaseModel):
    present: float
    """Percent of drafts."""
    cited: float | None
    """Percent of the drafts that have this step."""
    mean_citations: float | None
    """Among the steps that cite."""


class Finding(BaseModel):
    id: str
    faults: list[str]
    draft: str


class Diagnosis(BaseModel):
    questions: int
    drafts: int
    levels: dict[str, LevelUse]
    start_levels: dict[str, float]
    """Percent of the drafts in which a step was found."""
    faults: dict[str, int]
    """Drafts with each fault."""
    cited_steps: int
    ungrounded_steps: int
    worst: list[Finding]
    delivered: Delivered | None = None


def diagnose(source: Path, worst: int = 5, instances: Path | None = None) -> Diagnosis:
    """`source` is a run folder, or JSON Lines of answers or of `id`, `draft` and `evidence`."""
    run = Run.load(source) if source.is_dir() else None
    questions, path = (run.questions, source / ANSWERS) if run else ({}, source)
    traces: list[list[Step]] = []
    findings: list[Finding] = []
    kinds: Counter[str] = Counter()
    number = ungrounded = 0
    for number, row in enumerate(read_rows(path), 1):
        if (draft := _draft(row)) is None:
            continue
        key = row.text("id") or str(number)
        traces.append(steps := parse_steps(draft))
        faults = list(
            find_faults(steps, evidence_texts(row), questions.get(key) or row.text("question"))
        )
        kinds.update({kind for kind, _ in faults})
        ungrounded += sum(kind == "not in evidence" for kind, _ in faults)
        if faults:
            findings.append(
                Finding(id=key, faults=[f"{kind}: {what}" for kind, what in faults], draft=draft)
            )
    if not traces:
        raise InputError(f"{source}: holds no drafts; only --mode full writes them")
    starts = Counter(steps[0].level for steps in traces if steps)
    # A draft with no steps at all is worse than one with any number of flaws.
    findings.sort(key=lambda f: (not f.faults[0].startswith("no steps"), -len(f.faults)))
    return Diagnosis(
        questions=number,
        drafts=len(traces),
        levels={level: _use(level, traces) for level in LEVELS},
        start_levels={level: _percent(starts[level], starts.total()) or 0 for level in LEVELS},
        faults={kind: kinds[kind] for kind in FAULTS},
        cited_steps=sum(bool(step.cites) for steps in traces for step in steps),
        ungrounded_steps=ungrounded,
        worst=findings[:worst],
        delivered=delivered(
            ((row.text("id"), row) for row in read_rows(path)),
            questions,
            {mark.id: mark.image for mark in run.marks} if run else {},
            instances,
        ),
    )


def find_faults(
    steps: Sequence[Step], evidence: Mapping[str, str] | None, question: str
) -> Iterator[tuple[str, str]]:
    """Each fault's kind, and what it is. Without `evidence`, citations cannot be checked."""
    if not steps:
        yield "no steps", "the text has no step header"
        return
    order = [LEVELS.index(step.level) for step in steps]
    for before, after in pairwise(order):
        if after <= before:
            yield "out of order", f"{LEVELS[after]} after {LEVELS[before]}"
    for skipped in sorted(set(range(min(order), len(LEVELS))) - set(order)):
        yield "skipped step", LEVELS[skipped]
    if evidence is None:
        return
    for step in steps:
        yield from (
            ("unknown id", f"{cite} in {step.level}") for cite in step.cites if cite not in evidence
        )
        if real := [evidence[cite] for cite in step.cites if cite in evidence]:
            known = set(stems(" ".join([*real, question])))
            if foreign := [word for word, stem in _claims(step.text) if stem not in known]:
                yield "not in evidence", f"{', '.join(dict.fromkeys(foreign))} in {step.level}"


def _claims(text: str) -> Iterator[tuple[str, str]]:
    """Numbers, and names: capitalised words that do not open a sentence."""
    text = without_citations(text)
    for word in split_words(text):
        opens = not re.search(r"[^.!?:\s]\s*$", text[max(word.start - 4, 0) : word.start])
        named = word.text[0].isupper() and (word.text.isupper() or not opens)
        if word.number is not None or (named and word.stem not in FILLER):
            yield word.text, word.stem


def _draft(row: Row) -> str | None:
    trace: Any = row.get("trace")
    draft = trace.get("draft") if isinstance(trace, dict) else row.get("draft", trace)
    if trace is None and draft is None and row.get("steps"):
        try:
            return "\n".join(_line(Step.model_validate(step)) for step in row["steps"])
        except (ValueError, TypeError) as error:
            raise InputError(f"{row.place}: steps must each have a level and a text") from error
    return draft if isinstance(draft, str) else None


def _line(step: Step) -> str:
    unwritten = "".join(f" [{cite}]" for cite in step.cites if f"[{cite}]" not in step.text)
    return f"{step.level}: {step.text}{unwritten}"


def evidence_texts(row: Row) -> dict[str, str] | None:
    def wording(item: Any) -> str:
        box = (item.get("ref") or {}).get("bbox") or ()
        return " ".join(map(str, [item["text"], *box]))

    if "evidence" not in row:
        return None
    try:
        return {item["id"]: wording(item) for item in row["evidence"]}
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{row.place}: evidence must be a list of items with an id and a text"
        ) from error


def _use(level: str, traces: Sequence[Sequence[Step]]) -> LevelUse:
    found = [[step for step in steps if step.level == level] for steps in traces]
    counts = [len({cite for step in steps for cite in step.cites}) for steps in found if steps]
    citing = [count for count in counts if count]
    return LevelUse(
        present=_percent(len(counts), len(traces)) or 0,
        cited=_percent(len(citing), len(counts)),
        mean_citations=round(fmean(citing), 2) if citing else None,
    )


def _percent(part: int, whole: int) -> float | None:
    return round(100 * part / whole, 2) if whole else None
