"""Which of the languages that moce knows a text is in."""

from functools import cache
from typing import Any

from moce.reasoning.language.words import LANGUAGES

_CLEARLY = 15
"""In log-odds. A few words seldom reach it."""
_ENOUGH = 2000


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    identifier.set_languages(list(LANGUAGES))
    return identifier


def likeliest(text: str) -> str:
    return str(_identifier().classify(text[:_ENOUGH])[0])


def clearly_not(language: str, text: str) -> bool:
    scores = dict(_identifier().rank(text[:_ENOUGH]))
    return bool(max(scores.values()) - scores[language] > _CLEARLY)
