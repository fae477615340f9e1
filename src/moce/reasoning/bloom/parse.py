"""Reading Bloom steps from free text, whichever model wrote it."""

import re

from moce.schema.answer import LEVELS, Level, Step

_NAMES = r"LIST|EXPLAIN|ILLUSTRATE|COMPARE|HYPOTHESI[SZ]E|FINAL(?: ANS(?:WER|\.)?)?"
_HEADER = re.compile(
    # At the start of a line in any case and any Markdown; within a line only in capitals.
    rf"^[ \t>#*_\[(-]*+(?:(?i:step )?\d+[.):]? *[*_\[(]*)?(?ai:({_NAMES}))[*_\])]*"
    r"[ \t]*(?::[*_]*|[-\u2013\u2014] |\r?$|(?<=\]))"
    rf"|(?<=[.\]] )({_NAMES}):",
    re.MULTILINE,
)
_CITATION = re.compile(r"[\[(]\s*(E\d{1,9}(?:\s*(?:[,;]|and)\s*E?\d{1,9})*)\s*[\])]")


def parse_steps(text: str) -> list[Step]:
    """The steps in the order written, with the ids that they cite, real or not."""
    headers = list(_HEADER.finditer(text))
    steps = []
    for header, end in zip(headers, [h.start() for h in headers[1:]] + [len(text)], strict=False):
        name = (header[1] or header[2]).upper()
        level: Level = next(level for level in LEVELS if level[:4] == name[:4])
        body = " ".join(text[header.end() : end].split())
        steps.append(Step(level=level, text=body, cites=citations(body)))
    return steps


def citations(text: str) -> list[str]:
    numbers = (n for group in _CITATION.findall(text) for n in re.findall(r"\d+", group))
    return list(dict.fromkeys(f"E{number}" for number in numbers))


def without_citations(text: str, keep: frozenset[str] = frozenset()) -> str:
    def kept(match: re.Match[str]) -> str:
        ids = [cite for cite in citations(match[0]) if cite in keep]
        return f"[{', '.join(ids)}]" if ids else ""

    def disarmed(match: re.Match[str]) -> str:
        return match[0] if keep.issuperset(citations(match[0])) else f"<{match[1]}>"

    text = re.sub(r" ([.,])(?!\d)", r"\1", " ".join(_CITATION.sub(kept, text).split()))
    # Taking one out of "[E3 [E1]]" makes another.
    return _CITATION.sub(disarmed, text)


def inert(text: str) -> str:
    """Text from a picture or a user, made unable to pass for a citation or for a step."""
    text = _CITATION.sub(lambda match: f"<{match[1]}>", re.sub(r"\s", " ", text))
    return re.sub(rf"\b({_NAMES}):", r"\1 :", text)
