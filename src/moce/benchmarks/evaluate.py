"""Running a benchmark, or scoring predictions for it, into a report and a run folder."""

import filecmp
import json
import logging
import platform
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from moce.benchmarks.flops import count_gflops, jobs_to_count
from moce.benchmarks.items import Item, Suite
from moce.benchmarks.misses import missed, write_misses
from moce.benchmarks.predictions import answers_in, read_predictions, whole_rows
from moce.benchmarks.report import ANSWERS, Cost, Report, Run, make_report
from moce.benchmarks.sources import ImageStore, locate
from moce.benchmarks.suites import SUITES, load_suite, mmbench
from moce.benchmarks.suites.mmvet import Judge
from moce.io.atomic import replacing
from moce.io.journal import Tally, digest, release_of
from moce.io.rows import Row
from moce.pipelines.batch import Engine, batch_journal, run_batch
from moce.pipelines.jobs import refuse_duplicates
from moce.pipelines.pipeline import Pipeline
from moce.schema.errors import InputError

log = logging.getLogger(__name__)

_PACKAGES = ("moce", "torch", "transformers", "rapidocr", "onnxruntime", "pillow", "llguidance")


@dataclass(frozen=True)
class Evaluation:
    benchmark: str
    data: str
    limit: int | None = None
    judge: Judge | None = None

    def __post_init__(self) -> None:
        if self.benchmark not in SUITES:
            raise InputError(f"unknown benchmark {self.benchmark!r}; valid: {', '.join(SUITES)}")
        if self.judge and self.benchmark != "mmvet":
            raise InputError("only mmvet is graded by a judge")

    @property
    def suite(self) -> Suite:
        return load_suite(self.benchmark)

    def run(
        self,
        pipeline: Pipeline,
        folder: Path,
        *,
        flops_images: int = 0,
        progress: Callable[[Tally], None] = lambda tally: None,
        engine: Engine | None = None,
    ) -> Report:
        """Answer what `folder` lacks, and score. Arithmetic is counted on `flops_images` images."""
        source = locate(self.data, self.suite.hub_files)
        with TemporaryDirectory(prefix="moce-") as scratch:
            store = ImageStore(Path(scratch))
            items, absent = self._select(self._read(source, store), store, ())
            self._unpack(items, source, store)
            jobs, settings = [item.job for item in items], pipeline.settings()
            earlier = self._claim(folder, settings)
            if earlier and release_of(earlier.config or {}) != release_of(settings):
                journal = batch_journal(pipeline, jobs, folder / ANSWERS, traces=True)
                journal.read()
                if journal.done:
                    return _earlier_report(earlier, items, folder)
                self._blank(settings).save(folder)
            tally = run_batch(
                pipeline, jobs, folder / ANSWERS, traces=True, progress=progress, engine=engine
            )
            rows = read_predictions(folder / ANSWERS, ())
            run = self._score(items, absent, store, rows, folder)
            run.config = settings
            write_misses(folder, run, items, missed(items, run.marks, answers_in(rows)))
            assert run.report is not None
            cost = run.report.cost
            before = earlier.report.cost if earlier and earlier.report else Cost()
            cost.gflops, cost.gflops_questions = before.gflops, before.gflops_questions
            run.save(folder)
            answered = [item for item in items if item.job.id not in tally.failed]
            if len(jobs := jobs_to_count(pipeline, answered, flops_images)) > cost.gflops_questions:
                log.info("Counting arithmetic on %d questions", len(jobs))
                cost.gflops = count_gflops(pipeline.afresh(), jobs)
                cost.gflops_questions = len(jobs)
                run.save(folder)
        return run.report

    def score(self, predictions: Path, folder: Path | None = None) -> Report:
        """Score existing answers. No model is loaded, and no image is needed."""
        store = ImageStore(Path("embedded"))
        source = locate(self.data, self.suite.hub_files)
        every = self._read(source, store)
        ids = {item.id for item in every}
        rows = read_predictions(predictions, ids)
        if not ids & rows.keys():
            raise InputError(
                f"{predictions}: none of its ids is in {self.data}, whose first is {every[0].id!r}"
            )
        items, absent = self._select(
            mmbench.without_unasked_rotations(every, answers_in(rows)), store, rows
        )
        if folder is not None:
            self._claim(folder, None)
            _keep(whole_rows(predictions, ids), folder / ANSWERS)
        run = self._score(items, absent, store, rows, folder)
        assert run.report is not None
        run.report.unknown_ids = [key for key in rows if key not in ids]
        if folder is not None:
            scores = missed(items, run.marks, answers_in(rows))
            with self.items(scores, source) as shown:
                write_misses(folder, run, shown, scores)
            run.save(folder)
        return run.report

    @contextmanager
    def items(self, ids: Collection[str], source: Path | None = None) -> Iterator[list[Item]]:
        """These questions, with each of their images in a file for as long as this is open."""
        source = source or locate(self.data, self.suite.hub_files)
        with TemporaryDirectory(prefix="moce-") as scratch:
            store = ImageStore(Path(scratch))
            items = [item for item in self._read(source, store) if item.id in ids]
            self._unpack(items, source, store)
            yield items

    def _unpack(self, items: Sequence[Item], source: Path, store: ImageStore) -> None:
        paths = {path for item in items for path in item.job.images + item.job.option_images}
        if embedded := {path for path in paths if path.parent == store.folder}:
            self._read(source, ImageStore(store.folder, embedded))

    def _read(self, source: Path, store: ImageStore) -> list[Item]:
        items = list(self.suite.read(source, store))
        if not items:
            raise InputError(f"{self.data}: holds no {self.benchmark} questions")
        refuse_duplicates(item.id for item in items)
        return items

    def _select(
        self, items: Sequence[Item], store: ImageStore, answered: Collection[str]
    ) -> tuple[list[Item], list[Item]]:
        """The first questions that can be scored, and those passed over for want of an image."""
        chosen, absent = [], []

        def pictured(item: Item) -> bool:
            return all(map(store.has, item.job.images + item.job.option_images))

        # Whoever answered a question without an image here had the images elsewhere.
        elsewhere = any(item.id in answered and not pictured(item) for item in items)
        groups: set[str] = set()
        for item in items:
            if (group := item.group or item.id) not in groups and len(groups) == self.limit:
                continue
            if elsewhere or pictured(item):
                groups.add(group)
                chosen.append(item)
            else:
                absent.append(item)
        if not chosen:
            raise InputError(
                f"{self.data}: none of its images was found, such as {absent[0].image}"
            )
        return chosen, absent

    def _claim(self, folder: Path, config: dict[str, object] | None) -> Run | None:
        """Refuse a folder that holds anything but an earlier attempt at this run."""
        if Run.exists(folder):
            earlier = Run.load(folder)
            if earlier.benchmark == self.benchmark and (earlier.config is None) == (config is None):
                return earlier
            raise InputError(f"{folder}: holds another run; choose another folder, or delete it")
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"{folder}: exists, and is not a run folder")
        folder.mkdir(parents=True, exist_ok=True)
        self._blank(config).save(folder)
        return None

    def _blank(self, config: dict[str, object] | None = None) -> Run:
        versions = {"python": platform.python_version()} | {n: version(n) for n in _PACKAGES}
        return Run(benchmark=self.benchmark, data=self.data, config=config, versions=versions)

    def _score(
        self,
        items: Sequence[Item],
        absent: Sequence[Item],
        store: ImageStore,
        rows: Mapping[str, Row],
        folder: Path | None,
    ) -> Run:
        answers = answers_in(rows)
        files = [self.suite.export(items, answers, folder)] if folder and self.suite.export else []
        score = partial(self.judge.score, folder=folder) if self.judge else self.suite.score
        scoring = score(items, answers)
        run = self._blank()
        run.report = report = make_report(self.benchmark, scoring, rows)
        paths = (path for item in absent for path in item.job.images + item.job.option_images)
        report.missing_images = [str(path) for path in dict.fromkeys(paths) if not store.has(path)]
        report.skipped = len({item.group or item.id for item in absent})
        report.unanswered = [item.id for item in items if item.id not in answers]
        said = (item for item in items if item.id in answers)
        report.unreadable = scoring.ungraded + [i.id for i in said if i.read(answers[i.id]) is None]
        report.files = [str(path) for path in ([folder, *files] if folder else [])]
        for row in rows.values():
            run.models |= row["models"] if isinstance(row.get("models"), dict) else {}
        run.questions = {item.id: item.job.question for item in items}
        run.labels = _labels(items)
        run.marks = scoring.marks
        run.categories = {name: [m.id for m in marks] for name, marks in scoring.categories.items()}
        return run


def _earlier_report(run: Run, items: Sequence[Item], folder: Path) -> Report:
    """What another release scored on these very questions. No answer may be added to its run."""
    maker = f"another release of moce ({run.versions['moce']}, with its own fitted weights)"
    if run.report is None or run.labels != _labels(items):
        raise InputError(
            f"{folder}: was begun by {maker}, and finishing it would mix two releases in one "
            f"score; choose another folder to start again, or score the answers that it has "
            f"with --predictions {folder / ANSWERS}"
        )
    log.warning("%s: this is the report of %s; choose another folder to run again", folder, maker)
    return run.report


def _labels(items: Sequence[Item]) -> dict[str, str]:
    return {i.id: digest((i.job.question, i.job.options, i.answers, i.metric))[:12] for i in items}


def _keep(rows: Iterable[tuple[str, Row]], path: Path) -> None:
    """Copy predictions into a run folder, unless it holds others."""
    with replacing(path) as draft:
        with draft.open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(row | {"id": key}, default=str) + "\n" for key, row in rows)
        if path.exists() and not filecmp.cmp(draft, path, shallow=False):
            raise InputError(
                f"{path.parent}: holds other predictions; choose another folder, or delete it"
            )
