"""The words in which the vision-language model is asked."""

from collections.abc import Sequence

from moce.documents.layout import transcript
from moce.documents.scripts import UNKNOWN_LETTERS
from moce.evidence.scene import Scene
from moce.evidence.store import Evidence
from moce.reasoning.bloom.parse import inert
from moce.reasoning.language.question import FILLER
from moce.reasoning.language.words import stems
from moce.schema.query import Query

SHORT = "Answer the question using a single word or phrase."
LETTER = "Answer with the option's letter from the given choices directly."

MAX_CONTEXT = 4000
"""Characters of evidence in one prompt. A digit is a token of its own, and counts as three."""


def question_text(query: Query, *, prose: bool, draft: str = "") -> str:
    first = len(query.pictures) + 1
    options = query.options or [f"Image {first + n}" for n in range(len(query.letters))]
    lines = [query.question, *map("{}. {}".format, query.letters, options)]
    if draft:
        # A small model heeds a draft far better when it comes after the question.
        lines[0] = f"Question: {lines[0]}"
        closing = "Now reply to the question in full." if prose else "What is the final answer?"
        lines.append(f"\nReasoning from the evidence:\n{draft}\n\n{closing}")
    return "\n".join(lines + ([LETTER] if options else [] if prose else [SHORT]))


def printed_text(scenes: Sequence[Scene], question: str, warnings: list[str]) -> str:
    """What OCR read, which stands in for the resolution that the model is not given."""
    read = ([o for o in scene.lines or () if o.flaw != UNKNOWN_LETTERS] for scene in scenes)
    rows = [inert(row) for lines in read for row in transcript(lines)]
    kept = _fitting(rows, question, warnings, "rows of text")
    return "Text in the image:\n" + "\n".join(rows[at] for at in kept) + "\n\n" if rows else ""


def list_evidence(
    items: Sequence[Evidence], question: str, warnings: list[str], first: Sequence[str] = ()
) -> tuple[str, list[str]]:
    """The evidence as lines of a prompt, and the ids shown. Those in `first` are never left out."""
    lines = [
        f"[{item.id}] {inert(item.text)}"
        + (f" at {list(item.ref.bbox)}" if item.type == "ENTITY" and item.ref.bbox else "")
        for item in items
    ]
    needed = {at for at, item in enumerate(items) if item.id in first}
    kept = sorted(needed.union(_fitting(lines, question, warnings, "pieces of evidence")))
    text = "Evidence:\n" + "\n".join(lines[at] for at in kept) + "\n\n" if kept else ""
    return text, [items[at].id for at in kept]


def _fitting(lines: Sequence[str], question: str, warnings: list[str], what: str) -> list[int]:
    """The lines that fit in a prompt: all, or those that share words with the question."""
    costs = [len(line) + 2 * sum(map(str.isdigit, line)) for line in lines]
    if sum(costs) <= MAX_CONTEXT:
        return list(range(len(lines)))
    asked = set(stems(question)) - FILLER
    shared = [len(asked & set(stems(line))) for line in lines]
    kept, room = [], MAX_CONTEXT
    for at in sorted(
        range(len(lines)), key=lambda at: -shared[at] - max(shared[max(at - 1, 0) : at + 2])
    ):
        if costs[at] <= room:
            kept.append(at)
            room -= costs[at]
    warnings.append(
        f"{len(lines) - len(kept)} of {len(lines)} {what} did not fit in the model's prompt"
    )
    return sorted(kept)
