"""Time moce against stock transformers, side by side: models loaded, every cache cold.

    python benchmarks/speed.py QUESTIONS.jsonl... [--images N]

From each file it takes the first N images that have two questions. moce answers both. Stock
transformers, with the same model and precision at its default tiling, answers the first.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean

from moce import Pipeline
from moce.models.loading import load
from moce.pipelines.intake import open_picture
from moce.pipelines.rows import Job, read_jobs
from moce.reasoning.prompts import SHORT


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def pairs(file: Path, count: int) -> list[list[Job]]:
    by_image: dict[tuple[Path, ...], list[Job]] = {}
    for job in read_jobs(file):
        by_image.setdefault(job.images, []).append(job)
    return [jobs[:2] for jobs in by_image.values() if len(jobs) > 1][:count]


def main(files: list[Path], count: int) -> None:
    pipeline = Pipeline(overrides={"cache.enabled": False})
    config = pipeline.config
    model, processor = load(
        config.answerer, "AutoModelForImageTextToText", "AutoProcessor", config.runtime
    )

    def stock(job: Job) -> None:
        content = [
            {"type": "image", "image": open_picture(job.images[0]).image},
            {"type": "text", "text": f"{job.question}\n{SHORT}"},
        ]
        inputs = processor.apply_chat_template(
            [{"role": "user", "content": content}],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
        )
        model.generate(**inputs.to(model.device), max_new_tokens=64, do_sample=False)

    def moce(job: Job) -> None:
        pipeline.answer(job.images, job.question)

    for expert in pipeline.experts.values():
        expert.load()
    examples = read_jobs(Path(__file__).parent.parent / "examples/questions.jsonl")
    for job in examples:
        moce(job)
    stock(examples[0])

    print(
        "| Set | Images | Stock, s | moce, s | Faster by | Further question, s |\n"
        + "|---" * 6
        + "|"
    )
    for file in files:
        rows = [
            [
                seconds(partial(ask, job))
                for ask, job in ((stock, first), (moce, first), (moce, second))
            ]
            for first, second in pairs(file, count)
        ]
        theirs, ours, further = map(fmean, zip(*rows, strict=True))
        times = f"{theirs:.1f} | {ours:.1f} | {theirs / ours:.1f}x | {further:.2f}"
        print(f"| {file.stem} | {len(rows)} | {times} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--images", type=int, default=4)
    arguments = parser.parse_args()
    main(arguments.files, arguments.images)
