"""What a caller gives, opened and checked before any model loads, or refused in one line."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any, get_args

from moce.claims.english.reading import sentences
from moce.documents.open import Images, ImageSource, only_page, open_file
from moce.reasoning.length import Length
from moce.schema.errors import InputError
from moce.schema.query import Pages, Picture

MAX_IMAGES = 32
MAX_OPTIONS = 26
MAX_SENTENCES = 40
MAX_CHARACTERS = 8_000
MAX_PIXELS_IN_ALL = 500_000_000


@dataclass(frozen=True)
class Inputs:
    files: tuple[Pages, ...]
    question: str
    options: tuple[str, ...]
    option_pictures: tuple[Picture, ...]
    pictures: tuple[Picture | None, ...]
    """Of each file that has only one page."""


def open_inputs(
    images: Images,
    question: str,
    options: Sequence[str] = (),
    option_images: Sequence[ImageSource] = (),
) -> Inputs:
    single = isinstance(images, str | bytes) or not isinstance(images, Sequence)
    sources: list[Any] = [images] if single else list(images)  # type: ignore[arg-type]
    check_question(sources, question, options, option_images)
    opened, pixels = [], 0
    for source in (*sources, *option_images):
        opened.append(open_file(source))
        if (pixels := pixels + opened[-1].pixels) > MAX_PIXELS_IN_ALL:
            raise InputError(f"the images have more than {MAX_PIXELS_IN_ALL:,} pixels in all")
    files = tuple(opened[: len(sources)])
    return Inputs(
        files,
        as_typed(question),
        tuple(map(as_typed, options)),
        tuple(map(only_page, opened[len(sources) :])),
        tuple(file.picture(0) if file.count == 1 else None for file in files),
    )


def check_question(
    images: Sequence[ImageSource],
    question: str,
    options: Sequence[str],
    option_images: Sequence[ImageSource],
) -> None:
    """The checks that open no image."""
    if not 1 <= len(images) <= MAX_IMAGES:
        raise InputError(f"a question takes 1 to {MAX_IMAGES} images, not {len(images)}")
    if not isinstance(question, str) or not question.strip():
        raise InputError("the question is empty or is not text")
    if isinstance(options, str) or not all(isinstance(o, str) and o.strip() for o in options):
        raise InputError("options must be a list of texts, none of them empty")
    if options and option_images:
        raise InputError("give options as texts or as images, not both")
    if (count := len(options or option_images)) == 1 or count > MAX_OPTIONS:
        raise InputError(f"a question takes 2 to {MAX_OPTIONS} options, not {count}")
    text = question + "".join(options)
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            f"the question and options have {len(text):,} characters; "
            f"the limit is {MAX_CHARACTERS:,}"
        )
    if any("\ud800" <= character <= "\udfff" for character in text):
        raise InputError("the question or an option is not valid Unicode")


def check_claim(claim: object) -> None:
    if not isinstance(claim, str) or not claim.strip():
        raise InputError("the claim is empty or is not text")
    if len(claim) > MAX_CHARACTERS:
        raise InputError(
            f"the claim has {len(claim):,} characters; the limit is {MAX_CHARACTERS:,}"
        )
    if (count := len(sentences(claim))) > MAX_SENTENCES:
        raise InputError(f"the claim has {count} sentences; the limit is {MAX_SENTENCES}")
    if any("\ud800" <= character <= "\udfff" for character in claim):
        raise InputError("the claim is not valid Unicode")


def claim_to_check(
    claim: str, options: Sequence[str], option_images: Sequence[ImageSource], can_check: bool
) -> str:
    """The claim as typed. One that is an option's letter stands for that option."""
    check_claim(claim)
    if not can_check:
        raise InputError(
            'a claim can be checked only with mode = "full" and bloom.operators = true'
        )
    if option_images:
        raise InputError("a claim cannot be checked against options that are images")
    return as_typed(
        dict(zip(ascii_uppercase, options, strict=False)).get(claim.strip(" .()"), claim)
    )


def check_length(length: object) -> None:
    """`None` leaves the choice to the setting `answerer.length`."""
    if length not in (None, *get_args(Length)):
        raise InputError(f"length must be auto, short or long, not {length!r}")


def as_typed(text: str) -> str:
    """Text that looks the same gets the same tokens, whichever program saved it."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\r\n", "\n").strip()
