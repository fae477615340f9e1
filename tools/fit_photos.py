"""Refit `claims/calibration.json`, and print each model's cross-validated accuracy.

    python tools/fit_photos.py SETS INSTANCES.json --recording FILE

SETS is a folder of folders, each with a `questions.jsonl` about photos. A row whose options are
sentences gives a true caption and a false one. INSTANCES has COCO's boxes for some of the photos.
"""

import argparse
import json
import random
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import permutations
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from moce import Pipeline
from moce.benchmarks.recording import Recording, recorded
from moce.claims.calibration import PATH, Calibration
from moce.claims.claim import Claim
from moce.claims.counting import more_than
from moce.claims.english.classes import link
from moce.claims.english.phrases import Thing
from moce.claims.english.reading import read_question, read_statement
from moce.claims.english.words import COLOURS
from moce.claims.grounding import Search
from moce.claims.weighing import normal
from moce.documents.open import open_picture
from moce.evidence.colours import NAMES
from moce.evidence.scene import margin
from moce.evidence.verbalize import with_article
from moce.experts.detr import COCO_CLASSES
from moce.schema.expert import Request, Route

RIDGE = 0.3
FIRM = 4.0
PRIORS = {
    "count": {"evidence": 1, "said": 0, "said surely": 0},
    "which colour": {"evidence": 1},
    "options": {"model": 1, "named": 0, "named claims": 0},
}
"""Weights that are held firmly near a value, since few questions bear on them."""
FOLDS = 5
WORDS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]


class Example(NamedTuple):
    image: str
    rows: list[dict[str, float]]
    right: int | None
    """The index of the right row. `None` if no row is, which for one row means "false"."""


class Asked(NamedTuple):
    image: str
    question: str
    answers: list[str]
    options: tuple[str, ...] = ()


def fit(examples, priors):
    """A conditional logit with a rival of score zero, which is logistic regression for one row."""
    names = sorted({name for example in examples for row in example.rows for name in row})
    most = max(len(example.rows) for example in examples) + 1
    x, absent = np.zeros((len(examples), most, len(names))), np.zeros((len(examples), most))
    for at, example in enumerate(examples):
        x[at, : len(example.rows)] = [[row.get(name, 0) for name in names] for row in example.rows]
        absent[at, len(example.rows) : -1] = -np.inf
    chosen = x[np.arange(len(x)), [-1 if e.right is None else e.right for e in examples]].sum(0)
    prior = np.array([priors.get(name, 0) for name in names])
    ridge = np.array([FIRM if name in priors else RIDGE for name in names])

    def loss(w):
        scores = x @ w + absent
        total = logsumexp(scores, 1, keepdims=True)
        expected = np.einsum("ij,ijk->k", np.exp(scores - total), x)
        pull = ridge * (w - prior)
        return total.sum() - chosen @ w + pull @ (w - prior), expected - chosen + 2 * pull

    weights = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x
    return {name: round(float(w), 3) for name, w in zip(names, weights, strict=True)}


def cross_validated(examples, priors):
    """The share that is right, with all the examples of a photo in one fold."""
    right = 0
    for fold in range(FOLDS):
        held = [crc32(Path(e.image).name.encode()) % FOLDS == fold for e in examples]
        rest = [e for e, out in zip(examples, held, strict=True) if not out] or examples
        model = Calibration(weights={"": fit(rest, priors)})
        for example in (e for e, out in zip(examples, held, strict=True) if out):
            shares = model.shares("", example.rows)
            best = int(np.argmax(shares)) if len(shares) > 1 or shares[0] >= 0.5 else None
            right += best == example.right
    return right / len(examples)


def read_sets(folder):
    for path in sorted(folder.glob("*/questions.jsonl")):
        for row in map(json.loads, path.read_text().splitlines()):
            image = str(path.parent / row["image"])
            yield Asked(image, row["question"], row["answers"], tuple(row.get("options", ())))


def read_boxes(path, images):
    """By photo and class, the true boxes. A crowd has no count, and is given as `None`."""
    data = json.loads(path.read_text())
    names = {one["id"]: one["name"] for one in data["categories"]}
    by_name = {Path(image).name: image for image in sorted(images, reverse=True)}
    files = {one["id"]: by_name.get(one["file_name"]) for one in data["images"]}
    boxes = defaultdict(lambda: defaultdict(list))
    for one in data["annotations"]:
        if image := files[one["image_id"]]:
            x, y, w, h = one["bbox"]
            box = None if one["iscrowd"] else (x, y, x + w, y + h)
            boxes[image][names[one["category_id"]]].append(box)
    return boxes


def likely_absent(boxes, image):
    """Classes that the photo lacks, those that most often come with its own first."""
    own = set(boxes[image])
    together = {
        label: sum(len(own & set(other)) for other in boxes.values() if label in other)
        for label in COCO_CLASSES
        if label not in own
    }
    return sorted(together, key=lambda label: -together[label])


def counted(labelled):
    return {label: len(b) for label, b in labelled.items() if None not in b and len(b) < len(WORDS)}


def from_boxes(boxes) -> Iterator[Asked]:
    """Yes-or-no questions on counts and places, and counts of things that are not there."""
    for image, labelled in boxes.items():
        draw, counts = random.Random(Path(image).name), counted(labelled)
        for label in draw.sample(sorted(counts), min(len(counts), 2)):
            n = counts[label]
            said = (
                n
                if draw.random() < 0.5
                else draw.choice([k for k in (n - 1, n + 1, n + 2) if 0 < k <= 10])
            )
            noun = (
                label
                if said == 1 or label.endswith("s")
                else "people"
                if label == "person"
                else f"{label}s"
            )
            opening = (
                "Is there only" if said == 1 else draw.choice(["Are there", "Are there exactly"])
            )
            yield Asked(image, f"{opening} {WORDS[said]} {noun} in the image?", [yes(said == n)])
        if draw.random() < 0.2:
            yield Asked(image, f"How many {likely_absent(boxes, image)[3]}s are there?", ["0"])
        single = [label for label, n in counts.items() if n == 1]
        pairs = [
            (a, way, b, lean)
            for a, b in permutations(single, 2)
            for way in ("left of", "right of", "above", "below")
            if abs(lean := margin(labelled[a][0], way, labelled[b][0])) > 0.6
        ]
        for a, way, b, lean in draw.sample(pairs, min(len(pairs), 2)):
            said = f"to the {way}" if way.endswith("of") else way
            yield Asked(image, f"Is the {a} {said} the {b}?", [yes(lean > 0)])


def known_colours(questions) -> Iterator[tuple[str, Thing, str, str]]:
    """Things whose colour a label or a question gives, each with a colour that it is not."""
    seen = set()
    for asked in questions:
        captions = [read_statement(text) for text in true_and_false(asked)[:1]]
        for reading in captions or [read_question(asked.question)]:
            named = [
                (c.thing, c.value)
                for c in reading.claims
                if c.kind == "colour" and not c.negated and (c.premise or captions)
            ]
            if reading.task == "colour" and asked.answers[0] in COLOURS and reading.subject:
                named.append((reading.subject, asked.answers[0]))
            for thing, colour in named:
                if (asked.image, thing.noun) not in seen:
                    seen.add((asked.image, thing.noun))
                    others = set(NAMES) - {COLOURS[word] for _, word in named}
                    draw = random.Random(Path(asked.image).name + thing.noun)
                    yield (
                        asked.image,
                        Thing(thing.noun, determiner="a"),
                        colour,
                        draw.choice(sorted(others)),
                    )


def from_colours(questions) -> Iterator[Asked]:
    for image, thing, right, wrong in known_colours(questions):
        for colour in (right, wrong):
            said = with_article(f"{colour} {thing.noun}")
            yield Asked(image, f"Is there {said} in the image?", [yes(colour == right)])


def yes(truth):
    return "yes" if truth else "no"


def true_and_false(asked):
    if len(asked.options) != 2 or min(len(option.split()) for option in asked.options) < 4:
        return ()
    return asked.options if asked.answers[0] == "A" else asked.options[::-1]


class Fitter:
    def __init__(self, pipeline, questions, boxes):
        self.pipeline, self.boxes = pipeline, boxes
        self.questions = [*questions, *from_boxes(boxes), *from_colours(questions)]
        self.examples = defaultdict(list)
        pipeline.photos.calibration = self.calibration = pipeline.photos.calibration.model_copy()

    def refit(self, gather):
        """Photo by photo, since the model keeps only the last few that it encoded."""
        self.examples.clear()
        for image in dict.fromkeys(asked.image for asked in self.questions):
            gather(image, [asked for asked in self.questions if asked.image == image])
        for name, examples in sorted(self.examples.items()):
            priors = PRIORS.get(name, {})
            self.calibration.weights[name] = weights = fit(examples, priors)
            print(
                f"{name:20} {len(examples):5} {cross_validated(examples, priors):6.1%}  {weights}",
                flush=True,
            )

    def context(self, image, question, options=()):
        return self.pipeline.begin(picture(image), question, options, length="short")

    def examiner(self, image):
        context = self.context(image, "?")
        return context, self.pipeline.photos.examiner(context, context.store.scenes[0])

    def note(self, image, basis, truth):
        if basis:
            self.examples[basis.name].append(Example(image, [basis.features], 0 if truth else None))

    def detections(self, image, questions):
        """Whether a thing is there, and whether there is one more."""
        _, examiner = self.examiner(image)
        for noun, truth in self.nouns(image, questions).items():
            search = examiner.grounds.search(noun)
            if search.prompted or search.whole:
                self.note(image, examiner.detected(search)[1], truth)
                self.note(image, examiner.examine(Claim("presence", Thing(noun))).basis, truth)
        for label, count in counted(self.boxes.get(image, {})).items():
            for search in (examiner.grounds.search(label), self.prompted(image, label)):
                for k in range(1, min(count, len(search.boxes) + 2) + 1):
                    self.note(image, more_than(search, k), count > k)

    def prompted(self, image, label):
        """The prompted detector's boxes for a class. Only such classes have true counts."""
        context, _ = self.examiner(image)
        (card,) = (card for card in self.pipeline.cards if card.prompt == "nouns")
        route = Route(card, "", Request(nouns=(label,)))
        seen = self.pipeline.gatherer.runner.observe(context, context.query.pictures[0], route)
        return Search((*seen.items, *seen.guesses), card.name, True)

    def nouns(self, image, questions):
        """Nouns that are in the photo and that are not, by its boxes and its captions."""
        truths = {}
        for true, false in filter(None, map(true_and_false, questions)):
            there, added = ({t.noun for t in read_statement(s).things} for s in (true, false))
            truths = (
                dict.fromkeys(sorted(added - there), False)
                | truths
                | dict.fromkeys(sorted(there), True)
            )
        truths = {noun: truth for noun, truth in truths.items() if not is_class(noun)}
        if labelled := list(self.boxes.get(image, ())):
            absent = likely_absent(self.boxes, image)
            draw = random.Random(Path(image).name)
            absent = [*absent[: (len(labelled) + 1) // 2], *draw.sample(absent, len(labelled) // 2)]
            truths |= dict.fromkeys(labelled, True) | dict.fromkeys(absent, False)
        return truths

    def claims(self, image, questions):
        """Colours and places, from questions that turn on them."""
        for asked in questions:
            reading, truth = read_question(asked.question), asked.answers[0]
            if asked.options or reading.hedged:
                continue
            _, examiner = self.examiner(image)
            if reading.task == "side" and truth in ("left", "right"):
                self.note(
                    image, examiner.examine(reading.asked, reading.claims).basis, truth == "left"
                )
            own = [c for c in reading.claims if not c.premise and c.kind != "presence"]
            if reading.task == "yesno" and (truth == "yes" or len(own) == 1):
                for claim in own:
                    if claim.kind in ("colour", "side"):
                        basis = examiner.examine(claim, reading.claims).basis
                        self.note(image, basis, (truth == "yes") != claim.negated)

    def answers(self, image, questions):
        """How the evidence is weighed against the model's own answer."""
        photos = self.pipeline.photos
        for asked in questions:
            context = self.context(image, asked.question, asked.options)
            examiner, reading = photos.subject(context)
            direct = photos.ask(context, examiner, reading)
            weighing, _ = photos.weighing(context, examiner, reading, direct)
            if asked.options and weighing.name != "options":
                continue
            labels = [normal(answer) for answer in asked.answers]
            votes = [labels.count(normal(option.answer)) for option in weighing.options]
            right = int(np.argmax(votes)) if max(votes) >= min(len(labels), 2) else None
            rows = [option.features for option in weighing.options]
            if weighing.is_binary:
                if right is None:
                    continue
                rows, right = rows[:1], None if right else 0
            self.examples[weighing.name].append(Example(image, rows, right))


def is_class(noun):
    tie = link(noun, COCO_CLASSES)
    return tie is not None and tie.fit == "same"


@cache
def picture(image):
    return open_picture(Path(image))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path)
    parser.add_argument("instances", type=Path)
    parser.add_argument("--recording", type=Path, required=True)
    parser.add_argument("--stages", nargs="+", default=["detections", "claims", "answers"])
    arguments = parser.parse_args()
    questions = list(read_sets(arguments.sets))
    boxes = read_boxes(arguments.instances, {asked.image for asked in questions})
    # Masks are slow, and stand in for the middle of a box with no weights of their own.
    settings = {"router.experts": ["detr", "owl"]}
    pipeline = recorded(Pipeline(overrides=settings), Recording(arguments.recording))
    fitter = Fitter(pipeline, questions, boxes)
    for stage in arguments.stages:
        fitter.refit(getattr(fitter, stage))
        PATH.write_text(fitter.calibration.model_dump_json(indent=1) + "\n")


if __name__ == "__main__":
    main()
