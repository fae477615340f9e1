"""Fits the network that reads invoices, receipts and statements, its confidence and its threshold.

    python tools/fit_records.py DATA SPLIT CACHE            refit, and write the package's weights
    python tools/fit_records.py DATA SPLIT CACHE --score held-out

DATA holds `documents/` and `vqa/sroie`, SPLIT is what `tools/split.py` made of it, and CACHE is a
folder for the pages that OCR has read. It takes about six minutes of one core.

The network is first fitted to drawn documents, and then to those and the real ones together. The
confidence and the threshold come from real layouts that were left out of that second step in turn.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from drawn_records import draw
from record_examples import (
    Example,
    Labelled,
    drawn_example,
    labelled,
    other_documents,
    real_example,
)
from record_scores import outcomes, summary
from record_training import Weights, initial, train
from scipy.optimize import minimize
from scipy.special import expit

from moce.models.checkpoint import Checkpoint
from moce.models.embedder import SentenceEmbedder
from moce.records.read import Reading, read
from moce.records.scorer.network import PATH
from moce.records.text.printout import Printout
from moce.schema.backend import Embedder

_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_DRAWN, _STEPS, _TUNING_STEPS = 6_000, 5_000, 250
_FOLDS = 4
_PRECISION = 0.985
_LOWEST_THRESHOLD = 0.9
_UNCALIBRATED = {"calibration": np.array([0, 3.0, 0, 0, 0, 0, 0]), "threshold": np.array(0.0)}
_PENALTY = 0.5


def tuned(
    start: Weights, drawn: Sequence[Example], others: Sequence[Example], real: Sequence[Example]
) -> Weights:
    return train(start, [(drawn, 9), (others, 1), (real, 2)], _TUNING_STEPS, 5e-4)


def calibration(readings: Sequence[tuple[Labelled, Reading]]) -> Weights:
    """A logistic model of being right, and the least confidence at which that is near certain."""
    found = [
        (reading.judge.signs(one.role, reading.chosen[one.role]), one.right, not one.entry.doubts)
        for document, reading in readings
        for one in outcomes(document, reading)
    ]
    signs, right, sound = (np.array(column) for column in zip(*found, strict=True))

    def loss(weights: np.ndarray) -> float:
        odds, change = signs @ weights, weights - _UNCALIBRATED["calibration"]
        return np.logaddexp(0, np.where(right, -odds, odds)).sum() + _PENALTY * change @ change

    weights = minimize(loss, _UNCALIBRATED["calibration"]).x
    confidence = expit(signs @ weights)
    thresholds = np.arange(_LOWEST_THRESHOLD, 0.99, 0.005)
    precise = (t for t in thresholds if right[sound & (confidence >= t)].mean() >= _PRECISION)
    return {"calibration": weights, "threshold": np.array(next(precise, thresholds[-1]))}


def finish(
    start: Weights,
    drawn: Sequence[Example],
    others: Sequence[Example],
    documents: Sequence[Labelled],
    embedder: Embedder,
) -> Weights:
    """From the weights that drawn documents gave to those that ship."""
    real = [real_example(document, embedder) for document in documents]
    printouts = [Printout(document.pages, embedder) for document in documents]
    layouts = list(dict.fromkeys(document.layout for document in documents))
    folds = [layouts.index(document.layout) % _FOLDS for document in documents]
    without = [
        tuned(start, drawn, others, [one for one, f in zip(real, folds, strict=True) if f != fold])
        for fold in range(_FOLDS)
    ]

    def left_out(more: Weights) -> list[tuple[Labelled, Reading]]:
        return [
            (document, read(printout, document.kind, without[fold] | more))
            for document, printout, fold in zip(documents, printouts, folds, strict=True)
        ]

    calibrated = calibration(left_out(_UNCALIBRATED))
    print(f"{calibrated}\nOn layouts that were left out:\n{summary(left_out(calibrated))}")
    return tuned(start, drawn, others, real) | calibrated


def save(weights: Weights) -> None:
    np.savez_compressed(PATH, **{name: w.astype(np.float16) for name, w in weights.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    for name in ("data", "split", "cache"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--score", choices=["develop", "held-out"])
    given = parser.parse_args()
    given.cache.mkdir(parents=True, exist_ok=True)
    embedder = SentenceEmbedder(Checkpoint(model=_EMBEDDER))
    documents = list(labelled(given.data, given.split, given.score or "develop", given.cache))
    if given.score:
        print(summary([(d, read(Printout(d.pages, embedder), d.kind)) for d in documents]))
        return
    drawn = [drawn_example(draw(seed)) for seed in range(_DRAWN)]
    others = [real_example(d, None) for d in other_documents(given.split, given.cache)]
    start = train(initial(drawn[0].graph.nodes.shape[1]), [(drawn, 11), (others, 1)], _STEPS, 4e-3)
    save(finish(start, drawn, others, documents, embedder))


if __name__ == "__main__":
    main()
