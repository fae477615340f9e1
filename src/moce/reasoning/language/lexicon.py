"""The vocabulary of questions, as stems. `vocabulary/questions.en.toml` says what each list is."""

from moce.evidence.values import NUMBER_WORDS
from moce.reasoning import vocabulary
from moce.reasoning.language.words import phrase_table, word_set

_QUESTIONS = vocabulary.load("questions.en")

HINTS = phrase_table("questions", "hints")
ALIASES = phrase_table("questions", "aliases")
HEADS: dict[str, str] = vocabulary.load("fields.en")["heads"]
ORDINALS: dict[str, int] = {
    word: rank
    for spellings in (_QUESTIONS["ordinals"], _QUESTIONS["short_ordinals"])
    for rank, word in enumerate(spellings, 1)
}
CARDINALS = {word: count for word, count in NUMBER_WORDS.items() if count > 1}

AUXILIARIES = word_set("questions", "auxiliaries")
ASKING = word_set("questions", "question_words")
DETERMINERS = word_set("questions", "determiners")
PREPOSITIONS = word_set("questions", "prepositions")
PICTURE = word_set("questions", "picture")
POLITE = word_set("questions", "polite")
GRAMMAR = AUXILIARIES | ASKING | DETERMINERS | PREPOSITIONS | word_set("questions", "other_grammar")
FILLER = GRAMMAR | POLITE | PICTURE

QUANTITIES = word_set("questions", "quantities")
CATEGORIES = word_set("questions", "categories")

DOCUMENT = word_set("questions", "page")
CHART = word_set("questions", "chart_parts")
POINTING = DOCUMENT | CHART | POLITE | PICTURE
FUNCTION_WORDS = GRAMMAR | word_set("questions", "pronouns_and_light_verbs")
KINDS_OF_DOCUMENT = word_set("questions", "kinds_of_document")
VALUE_WORDS = word_set("questions", "value")
SHARE_WORDS = word_set("questions", "share")
YEAR_WORDS = word_set("questions", "year")
BOUNDS = word_set("questions", "bounds")
