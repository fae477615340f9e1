"""From a chosen value to an entry: where it is printed, what is in doubt, and how sure it is."""

import math
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal

import numpy as np

from moce.evidence.geometry import enclose
from moce.models.arrays import sigmoid
from moce.reasoning.candidate import Candidate, Result
from moce.reasoning.verdict import SourceChecks, objections
from moce.records.fields import Choice
from moce.records.record import Check, Entry, Place
from moce.records.scorer.network import Weights
from moce.records.text.printout import Printout

_LEGIBLE = 0.85
_RIVAL = 0.25
"""A rival's least share of the chosen value's probability."""
_ALTERNATIVE = 0.03
_SIGNS_OF = {
    "number": {"number"},
    "due_date": {"due", "terms"},
    "buyer": {"bill_to", "customer", "ship_to"},
    "tax": {"tax"},
    "net": {"net", "base", "subtotal", "excluding"},
    "opening": {"opening"},
    **{role: {role} for role in ("discount", "shipping", "tip", "change", "fax")},
}
"""The fields that can be known to be absent, each with the concepts that would announce it."""


class Judge:
    def __init__(
        self, printout: Printout, checks: Sequence[Check], weights: Weights, doubts: Sequence[str]
    ) -> None:
        """`doubts` concern the whole document."""
        self._printout, self._weights, self._doubts = printout, weights, doubts
        self._checks: dict[Place, list[Check]] = {}
        for check in checks:
            for place in check.places:
                self._checks.setdefault(place, []).append(check)
        self._scanned = any(line.printed.score < 1 for line in printout.lines)

    def entry(self, place: Place, choice: Choice, understood: bool = False) -> Entry:
        """Only in a document that is `understood` can a value be known to be absent."""
        found = (
            self._objections(place, choice)
            if choice.value is not None or choice.spans
            else self._absence(place, understood)
        )
        rivals = [r for r in choice.rivals if r.probability >= _ALTERNATIVE * choice.probability]
        doubts = [*self._doubts, *choice.doubts, *found]
        if not choice.doubts and any(r.probability >= _RIVAL * choice.probability for r in rivals):
            doubts.append("another reading of the evidence is about as good")
        confidence = float(sigmoid(self.signs(place, choice) @ self._weights["calibration"]))
        reading = Candidate("text", 0, "record", Result(None), confidence, doubts=doubts)
        doubts = objections(
            reading, (), SourceChecks(), confidence >= float(self._weights["threshold"])
        )
        spans = [span for span in choice.spans if span.page == choice.spans[0].page]
        keyed = [line.printed for span in spans[:1] if (line := self._printout.key_line(span))]
        text = choice.value if isinstance(choice.value, str) and place != "currency" else None
        return Entry(
            choice.value,
            text or (spans[0].text if len(choice.spans) == 1 else None),
            spans[0].page if spans else None,
            enclose(span.box for span in spans) if spans else None,
            tuple(dict.fromkeys([*keyed * isinstance(place, str), *(span.line for span in spans)])),
            round(confidence, 3),
            "unsupported" if doubts else "supported",
            tuple(doubts),
            tuple(dict.fromkeys(r.value for r in rivals if r.value not in (None, choice.value))),
        )

    def signs(self, place: Place, choice: Choice) -> np.ndarray:
        """What the confidence is fitted to."""
        probability = min(max(choice.probability, 1e-3), 1 - 1e-3)
        confirmed = self._confirmed(place)
        score = min((span.line.score for span in choice.spans), default=1)
        return np.array(
            [
                1,
                math.log(probability / (1 - probability)) / 4,
                confirmed,
                self._scanned and not confirmed and isinstance(choice.value, Decimal),
                min(10 * (1 - score), 2) * (not confirmed),
                place in ("vendor", "buyer", "address"),
                choice.prints > 1,
            ]
        )

    def _confirmed(self, place: Place) -> bool:
        return any(c.holds and len(c.places) != 2 for c in self._checks.get(place, ()))

    def _objections(self, place: Place, choice: Choice) -> Iterator[str]:
        checks = self._checks.get(place, ())
        yield from (check.text for check in checks if not check.holds)
        confirmed = self._confirmed(place)
        for span in choice.spans:
            if span.line.flaw:
                yield f'"{span.line.text}" {span.line.flaw}'
            elif span.line.score < _LEGIBLE and not confirmed:
                yield f'"{span.line.text}" was hard to read'
            if len(set(span.readings.values())) > 1 and not self._printout.mark and not confirmed:
                yield f'"{span.text}" may be a fraction or thousands'
        if len(choice.spans) > 1 and not isinstance(choice.value, str) and not confirmed:
            yield "it is a sum of printed amounts that nothing confirms"
        if not self._printout.language and not confirmed and isinstance(place, str):
            yield "the document's language has no vocabulary"

    def _absence(self, place: Place, understood: bool) -> Iterator[str]:
        printout = self._printout
        signs = _SIGNS_OF.get(place) if isinstance(place, str) else None
        legible = all(not s.line.flaw and s.line.score >= _LEGIBLE for s in printout.spans)
        if signs is None or not (understood and printout.language and legible):
            yield "none was found, but the document may have one"
        elif self._announces_term() if place == "due_date" else signs & printout.concepts:
            yield "none was found, but the document has a word for one"

    def _announces_term(self) -> bool:
        """ "Amount due" does not say when, as "Due on receipt" and "within 30 days" do."""
        printout = self._printout
        priced = {printout.row(span) for span in printout.spans if span.decimals or span.currency}
        for line in printout.lines:
            key, kinds = printout.key(line.label), {span.kind for span in line.values}
            short = key.words < 5 and line.row not in priced
            if "due" in key.concepts and (short or "date" in kinds):
                return True
            if key.concepts & {"terms", "until"} and "payment" in key.concepts and kinds:
                return True
            if key.concepts & {"terms", "net"} and "number" in kinds and line.row not in priced:
                return True
        return False


def is_understood(entries: Mapping[str, Entry], checks: Sequence[Check]) -> bool:
    """Whether its sums hold and its result is sure, so that none of its amounts was missed."""
    sure = any(entries[role].support == "supported" for role in ("total", "closing"))
    sums = [check for check in checks if check.name not in ("iban", "vat_number", "line")]
    return sure and bool(sums) and all(check.holds for check in sums)
