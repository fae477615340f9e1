"""Plain questions, such as "How much did I spend?", answered from a document's record."""

from dataclasses import replace

from moce.reasoning.candidate import Candidate, Phrase, Result
from moce.records.questions.findings import Finding, find_field, find_in_list, find_item
from moce.records.questions.intents import concepts_asked, exact_intent, likely_intent
from moce.records.read import Reading
from moce.schema.backend import Embedder

_GUESS = 0.8
"""The most confidence in an answer to a question that was not wholly understood."""


def role_asked(text: str, embedder: Embedder) -> str | None:
    """The role of the field that a question, a description or a name such as "due_date" means."""
    text = text.replace("_", " ")
    intent = exact_intent(text, ["fields"]) or likely_intent(text, ["fields"], embedder)
    return intent.roles[0] if intent else None


def may_concern_record(question: str) -> bool:
    """Whether it is worth reading a picture's text for it. This needs no model."""
    return bool(exact_intent(question, ["fields"]) or concepts_asked(question) & {"price", "total"})


def find(reading: Reading, question: str, embedder: Embedder) -> Finding | None:
    """`None` unless the document is a record and the question asks for just one of its values."""
    if reading.kind is None:
        return None
    intent = exact_intent(question, ["fields", "lists"])
    if intent is None and (item := find_item(reading, question, embedder)):
        return item
    intent = intent or likely_intent(question, ["fields", "lists"], embedder)
    if intent is None:
        return None
    found = (find_field if intent.scope == "fields" else find_in_list)(reading, intent)
    if found is None or not intent.guessed:
        return found or find_item(reading, question, embedder)
    doubt = f'"{" ".join(intent.guessed)}" is taken to ask for {found.subject}'
    guess = replace(found, doubts=(*found.doubts, doubt), confidence=min(found.confidence, _GUESS))
    return guess if found.answer else None


def as_candidate(found: Finding, page: int, scene: int) -> Candidate:
    """It cites the lines on `page`, which is that `scene`."""
    lines = [line for entry in found.entries if entry.page == page for line in entry.lines]
    own = found.entries[0].lines[-1:] if found.entries[0].page == page and found.answer else ()
    # An address is printed on several lines, and a value's key is not part of it.
    printing = [line for line in found.entries[0].lines[:-1] if line.text in (found.answer or "")]
    cited: Phrase = tuple(part for line in (*printing, *own) for part in (" ", line))
    stated: list[Phrase] = [(f"{found.subject} is {found.answer}", *cited)] if own else []
    work = (*stated, *((sentence,) for sentence in found.work))
    result = Result(found.answer, work, tuple(dict.fromkeys(lines)), tuple(own))
    return Candidate(
        "text", scene, f"record({found.subject!r})", result, found.confidence, doubts=found.doubts
    )
