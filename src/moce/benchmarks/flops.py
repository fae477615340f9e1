"""Counting arithmetic, in a pass of its own, since counting slows the models down."""

from collections.abc import Sequence
from math import prod
from typing import Any

from moce.benchmarks.items import Item
from moce.pipelines.jobs import Job
from moce.pipelines.pipeline import Pipeline


def jobs_to_count(pipeline: Pipeline, items: Sequence[Item], images: int) -> list[Job]:
    """Those on the first few images. An engine's or a server's arithmetic cannot be counted."""
    models = filter(None, (pipeline.config.answerer, pipeline.config.writer))
    if any(model.backend != "transformers" for model in models):
        return []
    first = set(list(dict.fromkeys(item.image for item in items))[:images])
    return [item.job for item in items if item.image in first]


def count_gflops(pipeline: Pipeline, jobs: Sequence[Job]) -> float:
    """The mean for one question, over all that runs in PyTorch. RapidOCR runs outside it."""
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    # PyTorch has no formulas for these of its own CPU kernels.
    formulas = {
        torch.ops.aten._scaled_dot_product_flash_attention_for_cpu: _attention,
        torch.ops.aten._weight_int8pack_mm: _linear,
        torch.ops.mkldnn._linear_pointwise: _linear,
    }
    with FlopCounterMode(display=False, custom_mapping=formulas) as counter:
        for job in jobs:
            pipeline.run(
                job.images, job.question, job.options, job.option_images, length=job.length
            )
    return round(float(counter.get_total_flops()) / len(jobs) / 1e9, 1)


def _linear(rows: Sequence[int], *_: Any, out_shape: Sequence[int], **__: Any) -> int:
    return 2 * prod(rows) * out_shape[-1]


def _attention(
    query: Sequence[int], key: Sequence[int], value: Sequence[int], *_: Any, **__: Any
) -> int:
    return 2 * prod(query[:-1]) * key[-2] * (query[-1] + value[-1])
