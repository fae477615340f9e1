"""The vocabulary of objects, as stems. `vocabulary/objects.en.toml` says what each list is."""

from moce.reasoning import vocabulary
from moce.reasoning.language.words import phrase_list, phrase_table, stems, word_set

SYNONYMS = phrase_table("objects", "synonyms")
NARROWER = phrase_table("objects", "narrower")
BROADER: dict[str, list[str]] = vocabulary.load("objects.en")["broader"]
SIDES = phrase_table("objects", "sides")
SEEING = word_set("objects", "seeing")

_NAMES = {
    *(name for label, others in SYNONYMS.items() for name in (stems(label), *others)),
    *phrase_list("objects", "other_classes"),
}
COMPOUNDS = frozenset(name for name in _NAMES if len(name) > 1)
"""Names of several words, of which none is a mere modifier."""
NOUN_WORDS = frozenset[str]().union(
    *_NAMES, *(stems(" ".join([group, *members])) for group, members in BROADER.items())
)
