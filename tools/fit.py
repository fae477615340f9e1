"""Refit the ranker, the confidence, the threshold for `supported` and the classifier of lengths.

    python tools/fit.py DATA [--limit N] [--recording FILE] [--dry-run]

`DATA` holds labelled sets, as for `moce scorecard`. Only the answers are learned from. The ranker
is drawn towards its present weights, which keep what earlier data taught it. Thresholds are
chosen on probabilities that each set got from weights fitted to the other sets.
"""

import argparse
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from moce.reasoning.planner.ranker import RankedAnswer, describe, rank
from numpy.typing import NDArray
from rich.progress import track
from scipy import optimize, special

from moce import Pipeline
from moce.benchmarks.items import Item, grade
from moce.benchmarks.metrics import relaxed
from moce.benchmarks.recording import Recording, recorded
from moce.benchmarks.scorecard import find_sets
from moce.benchmarks.sources import ImageStore
from moce.benchmarks.suites import custom
from moce.models.embedder import SentenceEmbedder
from moce.reasoning import length, weights
from moce.reasoning.candidate import Candidate, Features
from moce.reasoning.confidence import contenders
from moce.reasoning.verdict import SourceChecks, judge
from moce.schema.backend import Reply

Vector = NDArray[np.float64]

RANKER_PULL = 12.0
"""With less, the large sets of tables overwrite what suits charts and forms."""
CONFIDENCE_PULL = 0.5
LEAST_PRECISION = 0.955
"""How often `supported` has to be right in each domain. It leaves a margin for other files."""
LOWEST_THRESHOLD = 80
"""In percent. A few hundred answers say too little of those that are less likely."""
SHORT_EXAMPLES = 150
"""From each set."""


class Case(NamedTuple):
    name: str
    """Of its set."""
    item: Item
    plans: list[Candidate]
    direct: Reply
    sources: SourceChecks


class Ranked(NamedTuple):
    case: Case
    options: list[RankedAnswer]
    contenders: list[tuple[Features, float]]
    """Each with its grade."""


class Outcome(NamedTuple):
    name: str
    domain: str
    confidence: float
    grade: float


def gather(pipeline: Pipeline, name: str, item: Item) -> Case:
    context = pipeline.begin(item.job.images, item.job.question, item.job.options)
    pipeline.gatherer.first_round(context)
    direct, plans = pipeline.propose(context)
    known = pipeline.reasoner.source_checks(context)
    # Keeping the few flaws that can matter lets go of the pictures.
    best = rank(plans, direct.reply, weights.shipped().ranker)[:8]
    flaws = {o.candidate.plan: known.flaws(o.candidate) for o in best if o.candidate}
    known = known._replace(flaws=lambda candidate: flaws.get(candidate.plan, []))
    return Case(name, item, plans, direct.reply, known)


def minimise(
    rows: Sequence[Features],
    loss: Callable[[Vector], tuple[float, Vector]],
    prior: Mapping[str, float],
    pull: float,
) -> dict[str, float]:
    """`loss` maps the rows' scores to a value and its gradient."""
    names = sorted({name for row in rows for name in row} | set(prior))
    column = {name: at for at, name in enumerate(names)}
    matrix = np.zeros((len(rows), len(names)))
    for at, row in enumerate(rows):
        matrix[at, [column[name] for name in row]] = list(row.values())
    start = np.array([prior.get(name, 0.0) for name in names])

    def objective(w: Vector) -> tuple[float, Vector]:
        value, gradient = loss(matrix @ w)
        moved = w - start
        return value + pull * float(moved @ moved), gradient @ matrix + 2 * pull * moved

    found = optimize.minimize(objective, start, jac=True, method="L-BFGS-B").x
    return {name: round(float(w), 2) + 0.0 for name, w in zip(names, found, strict=True)}


def teaching_grade(item: Item, answer: str | None) -> float:
    """Within 5% is too loose to teach by: it makes 2019 a right answer for 2018."""
    if item.metric != "relaxed" or answer is None or None in item.answers:
        return grade(item, answer)
    golds = [str(gold).strip("[]") for gold in item.answers]
    return relaxed(answer, golds, 0 if re.fullmatch(r"(19|20)\d\d", golds[0]) else 0.015)


def fit_ranker(cases: Sequence[Case]) -> dict[str, float]:
    """Maximise the probability of the best answer on offer, by whichever plan it comes."""
    rows, best = [], []
    for one in cases:
        answers = [plan.result.answer for plan in one.plans] + [one.direct.text]
        grades = np.array([teaching_grade(one.item, answer) for answer in answers])
        if one.plans and grades.max() >= 0.7:
            rows += describe(one.plans, one.direct)
            best.append(grades >= grades.max() - 0.02)
    good = np.concatenate(best)
    case = np.repeat(np.arange(len(best)), list(map(len, best)))
    starts = np.flatnonzero(np.diff(case, prepend=-1))

    def loss(scores: Vector) -> tuple[float, Vector]:
        mass = np.exp(np.maximum(scores - np.maximum.reduceat(scores, starts)[case], -500))
        every, right = np.bincount(case, mass), np.bincount(case, mass * good)
        return float(np.log(every / right).sum()), mass / every[case] - good * mass / right[case]

    return minimise(rows, loss, weights.shipped().ranker, RANKER_PULL)


def ranked(cases: Sequence[Case], ranker: Mapping[str, float]) -> list[Ranked]:
    def with_grades(case: Case) -> Ranked:
        options = rank(case.plans, case.direct, ranker)
        found = contenders(options, case.direct, None)
        return Ranked(case, options, [(row, grade(case.item, o.answer)) for o, row in found])

    return list(map(with_grades, cases))


def fit_confidence(cases: Sequence[Ranked]) -> dict[str, float]:
    rows, grades = zip(*(pair for one in cases for pair in one.contenders), strict=True)

    def loss(scores: Vector) -> tuple[float, Vector]:
        value = (np.logaddexp(0, scores) - np.multiply(grades, scores)).sum()
        return float(value), special.expit(scores) - grades

    prior = dict.fromkeys(weights.shipped().verdict, 0.0) | {"rank": 0.5}
    return minimise(rows, loss, prior, CONFIDENCE_PULL)


def left_out(cases: Sequence[Ranked]) -> list[Outcome]:
    """The answers that meet the other four conditions, by weights fitted to the other sets."""
    found, anything = [], dict.fromkeys(weights.shipped().thresholds, 0.0)
    for name in dict.fromkeys(one.case.name for one in cases):
        others = fit_confidence([one for one in cases if one.case.name != name])
        fitted = weights.FittedWeights(ranker={}, verdict=others, thresholds=anything)
        for case, options, _ in (one for one in cases if one.case.name == name):
            # A model that has read a draft nearly always repeats its answer.
            after_draft = Reply(options[0].answer or "", 1)
            verdict = judge(options, case.direct, after_draft, case.sources, fitted)
            if verdict.support == "supported":
                earned = grade(case.item, verdict.answer)
                found.append(Outcome(name, verdict.candidate.domain, verdict.confidence, earned))
    return found


def choose_threshold(outcomes: Sequence[Outcome], domain: str) -> float:
    """The lowest at which `supported` is right often enough."""
    for threshold in np.arange(LOWEST_THRESHOLD, 100) / 100:
        kept = [o.grade for o in outcomes if o.domain == domain and o.confidence >= threshold]
        if kept and np.mean(kept) >= LEAST_PRECISION:
            return float(threshold)
    raise SystemExit(f"no threshold makes `supported` right often enough for {domain}")


def fit_all(cases: Sequence[Case]) -> weights.FittedWeights:
    ranker = fit_ranker(cases)
    judged = ranked(cases, ranker)
    outcomes = left_out(judged)
    thresholds = {name: choose_threshold(outcomes, name) for name in weights.shipped().thresholds}
    print(f"Thresholds: {thresholds}. Each set, with the confidence fitted to the others:")
    for name, asked in Counter(case.name for case in cases).items():
        kept = [
            o.grade for o in outcomes if o.name == name and o.confidence >= thresholds[o.domain]
        ]
        print(f"{name}: {len(kept)} of {asked} supported, and {sum(kept):.1f} of those right")
    verdict = fit_confidence(judged)
    return weights.FittedWeights(ranker=ranker, verdict=verdict, thresholds=thresholds)


def short_questions(data: Path) -> list[str]:
    """Questions with short labels teach the classifier of lengths what is no request for prose."""
    sets = (custom.read(path, ImageStore(Path())) for path in find_sets(data).values())
    asked = (dict.fromkeys(i.job.question for i in items if not i.job.options) for items in sets)
    return [question for questions in asked for question in list(questions)[:SHORT_EXAMPLES]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--limit", type=int, help="the first N questions of each set")
    parser.add_argument("--recording", type=Path, default=Path("runs/recording.jsonl"))
    parser.add_argument("--dry-run", action="store_true", help="print, and write nothing")
    given = parser.parse_args()
    pipeline = recorded(Pipeline(overrides={"answerer.closer_edge": 0}), Recording(given.recording))
    items = [
        (name, item)
        for name, path in find_sets(given.data).items()
        for item in list(custom.read(path, ImageStore(Path())))[: given.limit]
    ]
    cases = [gather(pipeline, name, item) for name, item in track(items, "Planning")]
    fitted = fit_all(cases)
    if not given.dry_run:
        weights.PATH.write_text(fitted.model_dump_json(indent=1) + "\n")
        embedder = SentenceEmbedder(pipeline.config.embedder)
        length.save(embedder, length.fit(embedder, short_questions(given.data)))


if __name__ == "__main__":
    main()
