"""Check and time each model on this machine's device, under both engines, and print the tables.

    python benchmarks/devices.py [PART...] [--device cuda] [--random FOLDER] [--repeats N]

The parts are answerer, deplot, detr, owl, sam, batches and training. "Error" is the distance of a
whole model's output from that of transformers in float32, as a share of the latter's length.
"Guess" is the most that a logit moves when tokens share a pass. Times are medians after a warm-up.

`--random` is for a machine that cannot download. FOLDER/answerer, FOLDER/deplot and so on hold a
checkpoint's files without its weights, and get random weights of the full size.
"""

import argparse
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import torch
import transformers
from PIL import Image
from stock import Stock

from moce.experts.deplot import INSTRUCTION
from moce.experts.registry import build_expert
from moce.models.backends.transformers import TransformersBackend
from moce.models.chat import MAX_STEP
from moce.models.decoding import decode
from moce.models.device import placement
from moce.models.images import with_header
from moce.pipelines.config import load_config
from moce.schema.expert import Request
from moce.schema.runtime import Runtime

EXAMPLES = Path(__file__).parents[1] / "examples"
CHART, PHOTO = (Image.open(EXAMPLES / name).convert("RGB") for name in ("chart.png", "coffee.jpg"))
CLASSES = {
    "answerer": "AutoModelForImageTextToText",
    "deplot": "AutoModelForImageTextToText",
    "detr": "AutoModelForObjectDetection",
    "owl": "AutoModelForZeroShotObjectDetection",
    "sam": "AutoModelForMaskGeneration",
}
VARIANTS = [(e, p) for p in ("float32", "auto", "float16") for e in ("transformers", "lean")]
REPLY = list(range(1000, 1064))
TEXT = "Describe the image in detail."
BATCH = 8

Row = dict[str, Any]


def add_random_weights(name: str, folder: Path, device: torch.device) -> None:
    """Weights small enough that rounding errors grow from layer to layer about as in real ones."""
    torch.manual_seed(0)
    config = transformers.AutoConfig.from_pretrained(folder)
    with device:
        model = getattr(transformers, CLASSES[name]).from_config(config, dtype=torch.float32)
    for weight in model.requires_grad_(False).parameters():
        if weight.ndim > 1:
            weight.normal_(std=(1 if weight.ndim == 4 else 0.5) * weight[0].numel() ** -0.5)
    with tempfile.TemporaryDirectory() as saved:
        model.save_pretrained(saved)
        shutil.move(Path(saved, "model.safetensors"), folder)


def error(output: torch.Tensor, reference: torch.Tensor) -> float:
    output, reference = output.float().cpu(), reference.float().cpu()
    return float((output - reference).norm() / reference.norm())


def reply_logits(state: Any) -> tuple[torch.Tensor, float]:
    """The logits after each token of `REPLY`, and the most that sharing a pass moves one."""
    start = state.length
    alone = torch.cat([state.step([token]) for token in REPLY])
    moved = 0.0
    for size in (3, MAX_STEP):
        state.rewind(start)
        shared = [state.step(REPLY[at : at + size]) for at in range(0, len(REPLY), size)]
        moved = max(moved, float((torch.cat(shared) - alone).abs().max()))
    return alone, moved


def show(title: str, rows: Iterator[Row]) -> None:
    table = list(rows)
    columns = list(dict.fromkeys(key for row in table for key in row))
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for row in table:
        cells = (row.get(column, "") for column in columns)
        texts = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
        print(f"| {' | '.join(texts)} |", flush=True)


class Benchmark:
    def __init__(self, device: str, random: Path | None, repeats: int) -> None:
        self.device, self.dtype = placement(Runtime(device=device))
        self._repeats = repeats
        settings = {"router.experts": "deplot detr owl sam"}
        for name in CLASSES if random else ():
            if not (random / name / "model.safetensors").exists():
                add_random_weights(name, random / name, self.device)
            section = name if name == "answerer" else f"experts.{name}"
            settings[f"{section}.model"] = str(random / name)
        self._config = load_config(overrides=settings)

    def milliseconds(self, work: Callable[..., object], *arguments: Any, **keywords: Any) -> float:
        spent = [
            self._once(partial(work, *arguments, **keywords)) for _ in range(self._repeats + 1)
        ]
        return statistics.median(spent[1:])

    def _once(self, work: Callable[[], object]) -> float:
        started = time.perf_counter()
        work()
        torch.get_device_module(self.device).synchronize()
        return 1000 * (time.perf_counter() - started)

    def _load(self, name: str, engine: str, precision: str) -> Any:
        runtime = Runtime(device=str(self.device), engine=engine, precision=precision)
        if name == "answerer":
            model = TransformersBackend(self._config.answerer, runtime)
        else:
            model = build_expert(name, self._config.experts[name], runtime)
        model.load()
        return model

    def compared(self, name: str) -> Iterator[Row]:
        """A row for each engine and precision. The first is the reference."""
        reference = None
        for engine, precision in VARIANTS:
            if precision == "float16" and self.device.type == "cpu":
                continue
            loaded = self._load(name, engine, precision)
            if loaded.engine == engine:
                with torch.inference_mode():
                    output, row = getattr(self, f"_{name}")(loaded)
                reference = output if reference is None else reference
                named = {"Engine": engine, "Precision": precision}
                yield named | {"Error": error(output, reference)} | row
        if name == "answerer":
            yield from self._stock()

    def _answerer(self, backend: Any) -> tuple[torch.Tensor, Row]:
        model = backend.model
        text = model.chat.text(TEXT) + model.chat.tail

        def answer(edge: int | None, tokens: int) -> None:
            (state,) = model.open([model.prepare([PHOTO], edge)])
            decode(state, text, max_tokens=tokens - 1, stops=(), guesser=lambda written: [])

        (state,) = model.open([model.prepare([PHOTO], 1024)])
        state.feed(text, keep=1)
        logits, moved = reply_logits(state)
        return logits, {"Guess": moved} | self._answer_times(answer)

    def _answer_times(self, answer: Callable[[int | None, int], object]) -> Row:
        short, long = (self.milliseconds(answer, 512, count) for count in (1, len(REPLY) + 1))
        tiled = self.milliseconds(answer, None, 1)
        return {"One tile, ms": short, "All tiles, ms": tiled, "A token, ms": (long - short) / 64}

    def _stock(self) -> Iterator[Row]:
        """`generate`, and on CUDA its first reply of a new length, with cuDNN's attention too."""
        stock = Stock(self._config.answerer.folder, self.device, self.dtype)

        def answer(edge: int | None, tokens: int, text: str = TEXT) -> None:
            inputs = stock.inputs(EXAMPLES / "coffee.jpg", text, tiles=edge is None)
            stock.model.generate(**inputs, min_new_tokens=tokens, max_new_tokens=tokens)

        for cudnn in (True, False) if self.device.type == "cuda" else (False,):
            torch.backends.cuda.enable_cudnn_sdp(cudnn)
            row = {"Engine": "stock, cuDNN" if cudnn else "stock", "Precision": "auto"}
            row |= self._answer_times(answer)
            yield row | {
                "16 tokens at new lengths, ms": self._once(lambda: answer(512, 16, TEXT * 30))
            }

    def _deplot(self, expert: Any) -> tuple[torch.Tensor, Row]:
        reader, patches = expert.model, expert.options.max_patches
        page, row = with_header(CHART, INSTRUCTION), {}
        if expert.engine == "lean":
            logits, row["Guess"] = reply_logits(reader.open(page, patches))
        else:
            tokens = torch.tensor([REPLY], device=self.device)
            inputs = reader.inputs(page, patches)
            logits = reader.network(**inputs, decoder_input_ids=tokens).logits[0]
        read = partial(reader.read, CHART, INSTRUCTION, max_patches=patches)
        short, long = (self.milliseconds(read, max_tokens=count) for count in (0, 32))
        return logits, row | {"Encoding, ms": short, "A token, ms": (long - short) / 32}

    def _detr(self, expert: Any) -> tuple[torch.Tensor, Row]:
        spent = self.milliseconds(expert.run, PHOTO, Request())
        return torch.cat(expert._predict(PHOTO), 1), {"A photo, ms": spent}

    def _owl(self, expert: Any) -> tuple[torch.Tensor, Row]:
        features, boxes = expert.model.encode_image(PHOTO)
        logits = expert.model.logits(features, expert.model.encode_text("a photo of a cup"))
        output = torch.column_stack([logits, boxes])
        return output, self._photo_time(expert, Request(nouns=("cup", "spoon")))

    def _sam(self, expert: Any) -> tuple[torch.Tensor, Row]:
        masks = []
        expert.model.register_forward_hook(lambda _, given, found: masks.append(found.pred_masks))
        row = self._photo_time(expert, Request(boxes=((20, 20, 300, 200), (100, 50, 200, 250))))
        return masks[-1], row

    def _photo_time(self, expert: Any, request: Request) -> Row:
        """For a photo that the expert has not just seen."""
        spent = self.milliseconds(lambda: [expert.run(each, request) for each in (CHART, PHOTO)])
        return {"A photo, ms": spent / 2}

    def batches(self) -> Iterator[Row]:
        """What batching could save: the networks' time for each picture, alone and among eight."""
        answerer = self._load("answerer", "auto", "auto").model
        detr, owl, sam, deplot = (
            self._load(name, "transformers", "auto") for name in ("detr", "owl", "sam", "deplot")
        )
        prefix = answerer.prepare([PHOTO], 512)
        page = deplot.model.inputs(CHART, deplot.options.max_patches)

        def pixels(count: int, down: int, across: int) -> torch.Tensor:
            return torch.randn(count, 3, down, across, device=self.device)

        side = owl.model.network.config.vision_config.image_size
        networks = {
            "answerer, one tile": lambda n: answerer.open([prefix] * n),
            "detr": lambda n: detr.model(pixels(n, 800, 1066)),
            "owl": lambda n: owl.model.network.image_embedder(pixels(n, side, side)),
            "sam": lambda n: sam.model.get_image_embeddings(pixels(n, 1024, 1024).to(self.dtype)),
            "deplot, 32 tokens": lambda n: deplot.model.network.generate(
                **{key: torch.cat([value] * n) for key, value in page.items()},
                max_new_tokens=32,
                use_cache=True,
            ),
        }
        for name, run in networks.items():
            with torch.inference_mode():
                alone, batched = (self.milliseconds(run, count) / count for count in (1, BATCH))
            yield {"Network": name, "Alone, ms": alone, "Among eight, ms": batched}

    def training(self) -> Iterator[Row]:
        """A few updates of the answerer in each of CogSense's stages, on generated puzzles."""
        from moce.cogsense.generators import generate
        from moce.cogsense.training.recipe import load_recipe
        from moce.cogsense.training.stages import train

        chains = list(islice(generate(levels=[1], size=128), 8))
        common = {"device": "cpu" if self.device.type == "cpu" else "auto", "rl.samples": 2}
        common |= {"sft.steps": 6, "sft.batch": 4, "rl.steps": 2, "rl.batch": 1}
        with tempfile.TemporaryDirectory() as scratch:
            for method in ("sft", "gflownet", "grpo"):
                own = {"model": self._config.answerer.model}
                if method != "sft":
                    own = {"model": f"{scratch}/sft", "rl.method": method}
                seen: list[Row] = []
                train(
                    "sft" if method == "sft" else "rl",
                    load_recipe(None, common | own),
                    chains,
                    Path(scratch, method),
                    lambda _, total, metrics, seen=seen: seen.append(
                        metrics | {"at": time.perf_counter()}
                    ),
                )
                first, *_, last = seen
                yield {
                    "Stage": method,
                    "First loss": first["loss"],
                    "Last loss": last["loss"],
                    "Last gradient": last["gradient"],
                    "An update, s": (last["at"] - first["at"]) / (len(seen) - 1),
                }


def main(parts: list[str], device: str, random: Path | None, repeats: int) -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    benchmark = Benchmark(device, random, repeats)
    place = benchmark.device
    print(
        torch.cuda.get_device_name(place) if place.type == "cuda" else place,
        f"{benchmark.dtype}, torch {torch.__version__}, transformers {transformers.__version__},",
        "random weights" if random else "real weights",
    )
    for part in parts or [*CLASSES, "batches", "training"]:
        show(part, benchmark.compared(part) if part in CLASSES else getattr(benchmark, part)())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="all of them if none is named")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--random", type=Path)
    parser.add_argument("--repeats", type=int, default=5)
    given = parser.parse_args()
    if unknown := set(given.parts) - {*CLASSES, "batches", "training"}:
        parser.error(f"there is no part {min(unknown)!r}")
    main(given.parts, given.device, given.random, given.repeats)
