"""Weighing the options of a multiple choice."""

from collections.abc import Callable
from dataclasses import replace

from moce.claims.calibration import log
from moce.claims.english.reading import Reading, read_statement
from moce.claims.examiner import Examiner
from moce.claims.opinions import sureness
from moce.claims.weighing import (
    FAVOURED,
    MEASURED,
    Option,
    Scales,
    Weighing,
    normal,
    weigh,
    with_probabilities,
)
from moce.schema.backend import Reply

_MOST_CLAIMS = 6


def choose(
    examiner: Examiner,
    reading: Reading,
    question: str,
    options: dict[str, str],
    plain: Reply | None,
    lettered: Callable[[], Reply],
) -> tuple[Weighing, str]:
    """A multiple choice by letter, and the model's own letter.

    `plain` is its answer without the options. If boxes can answer too, their order plays no part.
    """
    letters = {normal(text): letter for letter, text in options.items()}
    reply = plain or lettered()
    if plain is None and set(letters) == {"yes", "no"}:
        plain = replace(reply, text=normal(options.get(reply.text, "")))
    if plain and len(letters) == len(options):
        weighing = weigh(examiner, reading, question, plain, list(options.values()))
        kept = [o for o in weighing.options if normal(o.answer or "") in letters]
        most = max((option.probability for option in kept), default=0)
        if len(kept) == len(options) and (weighing.name == "count" or most >= FAVOURED):
            # The options rule out the other answers, but do not make the evidence any better.
            total = sum(option.probability for option in kept)
            for option in kept:
                option.answer = letters[normal(option.answer or "")]
                option.probability /= total
                option.doubts += ["the evidence favours none of the options"] * (most < FAVOURED)
            return weighing._replace(options=kept), letters.get(normal(plain.text), plain.text)
    reply = reply if reply.text in options and reply is not plain else lettered()
    return _weigh_options(examiner, reading, options, reply), reply.text


def _weigh_options(
    examiner: Examiner, reading: Reading, options: dict[str, str], reply: Reply
) -> Weighing:
    """Only what an option does not share with all the others counts."""
    premises = Scales(examiner, reading, "", reply).premises
    readings = {letter: read_statement(text) for letter, text in options.items()}
    shared = set.intersection(*({c.text for c in one.claims} for one in readings.values()))
    weighed, sure = [], sureness(reply)
    for letter, said in readings.items():
        own = [claim for claim in said.claims if claim.text not in shared or len(said.things) == 1]
        findings = [
            examiner.examine(c, said.claims) for c in own[:_MOST_CLAIMS] if c.kind in MEASURED
        ]
        tested = [f for f in findings if f.probability is not None and f.claim.text not in shared]
        chance = sure if letter == reply.text else (1 - sure) / max(len(options) - 1, 1)
        # A sentence says that its things are there, and a word or two need not.
        key = "said" if len(options[letter].split()) > 3 and not said.hedged else "named"
        features = {"one": 1, "model": log(chance), f"{key} claims": len(tested)}
        features[key] = sum(log(f.probability or 0) for f in tested)
        weighed.append(Option(letter, features, findings, ["boxes do not settle this choice"]))
    return with_probabilities(examiner, Weighing("options", weighed, premises))
