"""Checking a description before it is given: a sentence that the evidence refutes is left out."""

import re
from dataclasses import replace
from typing import NamedTuple

from moce.claims.claim import Claim, Finding
from moce.claims.english.reading import read_statement, sentences
from moce.claims.examiner import Examiner
from moce.evidence.verbalize import LIKELY

_MOST_NOUNS = 40


class Checked(NamedTuple):
    text: str
    confirmed: list[Finding]
    refuted: list[Finding]
    """Why each sentence that is gone, or marked, was not to be trusted."""
    doubtful: list[Finding]


def check_description(examiner: Examiner, text: str, *, prune: bool) -> Checked:
    """Without `prune`, nothing counts as refuted. An answer that would be empty is marked."""
    findings: dict[str, Finding] = {}
    wrong: list[str] = []
    refuted: list[Finding] = []
    for sentence in sentences(text):
        reading = read_statement(sentence)
        for claim in () if reading.hedged else reading.claims:
            if claim.kind not in ("presence", "count") or claim.negated or not claim.span[0]:
                continue
            noun = claim.thing.noun
            if noun not in findings and len(findings) < _MOST_NOUNS:
                findings[noun] = _presence(examiner, replace(claim, kind="presence", premise=True))
            found = findings.get(noun)
            if prune and found and examiner.support(found) == "conflict":
                wrong.append(sentence)
                refuted += [] if found in refuted else [found]
    kept = text
    for sentence in dict.fromkeys(wrong):
        kept = re.sub(rf"{re.escape(sentence)}[ \t]*", "", kept)
    kept = re.sub(r"\n{3,}", "\n\n", kept).strip()
    if wrong and not kept:
        kept = f"{text} (Not detected: {', '.join(found.claim.thing.noun for found in refuted)}.)"
    left = [f for noun, f in findings.items() if f not in refuted and f.probability is not None]
    confirmed = [found for found in left if not found.unproved]
    return Checked(kept, confirmed, refuted, [found for found in left if found.unproved])


def _presence(examiner: Examiner, claim: Claim) -> Finding:
    """Prose is full of nouns like "atmosphere", so a prompted search that fails says little."""
    search = examiner.grounds.search(claim.thing.noun)
    if not search.prompted:
        return examiner.examine(claim)
    doubts = () if search.score >= LIKELY else (f"no {claim.thing.noun} was surely detected",)
    chance, why = examiner.detected(search)[0], ("the detector was not trained on it",)
    return Finding(claim, chance, examiner.sighting(claim.thing), doubts, why)
