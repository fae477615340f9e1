"""From examples to the planner's weights. Each stage's result is kept, so a fit resumes."""

import gc
import pickle
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import chain, groupby
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from filelock import FileLock

from moce.io.atomic import replace_file
from moce.models.checkpoint import Checkpoint
from moce.models.embedder import SentenceEmbedder
from moce.reasoning.planner.reranker import Mixture
from planner import mixture, ranker, reranker
from planner.cases import Case, WordTable, cases_of, names_in, spellings
from planner.examples import Example
from planner.spoil import OWN_WORDS
from planner.spurious import without_spurious

T = TypeVar("T")

SHORT_FIT = 3
"""The ranker's epochs where a set is left out."""
_CHUNK = 40
"""Tables that one worker takes at a time."""
_PLAIN_NAME = r"[^\W\d]{4,}(?: [^\W\d]+){0,2}"
_task: Callable[[Any], Any]


class Fitted(NamedTuple):
    tensors: dict[str, torch.Tensor]
    mixture: Mixture
    lists: list[reranker.Shortlisted]
    """The cases that were not fitted to."""
    reranked: list[np.ndarray]


def kept(path: Path, compute: Callable[[], T]) -> T:
    """Computed once, even by several processes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            started, result = time.perf_counter(), compute()
            replace_file(path, [pickle.dumps(result)])
            print(f"{path.stem}: {time.perf_counter() - started:.0f} s", flush=True)
            return result
    return pickle.loads(path.read_bytes())


def _run(item: Any) -> Any:
    # A search makes many small objects, and scanning them took a third of the time.
    gc.disable()
    return _task(item)


def _in_parallel(task: Callable[[Any], T], items: Iterable[Any], workers: int) -> list[T]:
    """Workers are forked, so `task` may hold large things that are never pickled."""
    global _task
    _task = task
    gc.freeze()
    with get_context("fork").Pool(workers, torch.set_num_threads, [1]) as pool:
        return pool.map(_run, items, chunksize=1)


def apart(compute: Callable[[], T]) -> T:
    """In a process of its own, which may start others."""
    global _task
    _task = lambda _: compute()  # noqa: E731
    with ProcessPoolExecutor(1, get_context("fork")) as pool:
        return pool.submit(_run, None).result()


def all_cases(
    examples: Sequence[Example], encoder: Checkpoint, work: Path, workers: int
) -> tuple[list[Case], WordTable]:
    groups = [list(some) for _, some in groupby(examples, lambda one: (one.set, one.group))]
    chunks = [[*chain(*groups[at : at + _CHUNK])] for at in range(0, len(groups), _CHUNK)]

    def words() -> tuple[WordTable, list[str]]:
        def own(number: int) -> set[tuple[str, str]]:
            return set().union(*map(names_in, {one.group: one for one in chunks[number]}.values()))

        names = Counter(chain(*_in_parallel(own, range(len(chunks)), workers)))
        texts = chain((text for _, text in names), (one.question for one in examples), OWN_WORDS)
        every = sorted(spellings(texts))
        parts = [every[at::workers] for at in range(workers)]
        vectors = _in_parallel(lambda part: SentenceEmbedder(encoder).embed(part), parts, workers)
        # Names that many pages print are ordinary words, as real qualifiers are.
        others = sorted(
            text
            for (role, text), count in names.items()
            if role in ("label", "section", "header", "key") and re.fullmatch(_PLAIN_NAME, text)
            for _ in range(min(count - 1, 3))
        )
        return WordTable([*chain(*parts)], np.vstack(vectors).astype(np.float16)), others

    table, others = kept(work / "words.pickle", words)

    def solved(number: int) -> Path:
        path = work / "cases" / f"{number}.pickle"
        if not path.exists():
            cases = [case for one in chunks[number] for case in cases_of(one, table, others)]
            replace_file(path, [pickle.dumps(cases)])
            gc.collect()
        return path

    (work / "cases").mkdir(exist_ok=True)
    paths = kept(work / "plans.pickle", lambda: _in_parallel(solved, range(len(chunks)), workers))
    cases = [case for path in paths for case in pickle.loads(path.read_bytes())]
    gc.freeze()
    return cases, table


def fit(
    cases: Sequence[Case],
    table: WordTable,
    encoder: Checkpoint,
    work: Path,
    device: str,
    workers: int,
    left_out: str = "",
) -> Fitted:
    """With `left_out`, that whole set is for testing. Only the ranker is then fitted, briefly."""
    parts = defaultdict(list)
    for case in cases:
        part = "test" if case.example.set == left_out else case.example.part
        parts[part].append(without_spurious(case) if part == "fit" else case)
    vectors, loaders = torch.from_numpy(table.vectors).to(device), workers * (device != "cpu")
    name, epochs = (
        (f"ranker-without-{left_out}", SHORT_FIT) if left_out else ("ranker", ranker.EPOCHS)
    )
    network = kept(
        work / f"{name}.pickle", partial(ranker.fit, parts["fit"], vectors, loaders, epochs)
    )

    def lists(some: Sequence[Case], teaching: bool) -> list[reranker.Shortlisted]:
        each = zip(some, ranker.scored(network, some, vectors, loaders), strict=True)
        return [reranker.shortlisted(case, *scores, teaching) for case, scores in each]

    def tune() -> reranker.Reranker:
        return reranker.fit(lists(reranker.sample(parts["fit"]), True), encoder, device)

    tests = [case for case in parts["test"] if left_out in ("", case.example.set)]
    unfitted, count = lists(parts["tune"] + tests, False), len(parts["tune"])
    named, reranked = {"ranker": network.state_dict()}, [np.zeros(len(o.words)) for o in unfitted]
    if not left_out:
        tuned = kept(work / "reranker.pickle", tune)
        named["reranker"], reranked = tuned.tensors(), reranker.scored(tuned, unfitted)
    tensors = {
        f"{part}.{own}": tensor.detach().half().cpu().contiguous()
        for part, some in named.items()
        for own, tensor in some.items()
    }
    return Fitted(tensors, mixture.fit(unfitted[:count], reranked[:count]), unfitted, reranked)
