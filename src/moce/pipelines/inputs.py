"""What a caller gives, opened and checked before any model loads, or refused in one line."""

import os
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from string import ascii_uppercase
from typing import Any, get_args

from moce.claims.english.reading import sentences
from moce.documents.limits import MAX_BYTES, MAX_PAGES
from moce.documents.open import (
    ImageFile,
    Images,
    ImageSource,
    Reopened,
    only_page,
    open_file,
    read_image_file,
)
from moce.io.folders import NOT_REGULAR, find_files, is_special
from moce.reasoning.length import Length
from moce.schema.errors import InputError
from moce.schema.query import Pages, Picture

MAX_IMAGES = 32
MAX_FILES = 500
MAX_OPTIONS = 26
MAX_SENTENCES = 40
MAX_CHARACTERS = 8_000
MAX_PIXELS_IN_ALL = 500_000_000


class Folder(tuple[ImageFile, ...]):
    """Files that were read elsewhere, and are asked about as those of a folder are."""


@dataclass(frozen=True)
class Inputs:
    files: tuple[Pages, ...]
    question: str
    options: tuple[str, ...]
    option_pictures: tuple[Picture, ...]
    pictures: tuple[Picture | None, ...]
    """Of each file that has only one page. A folder's are not drawn yet."""
    names: tuple[str, ...] = ()
    """Of the files within their folder, if one was given."""
    unread: tuple[str, ...] = ()
    """Why each of the folder's other images and PDFs cannot be read."""
    ignored: tuple[str, ...] = ()
    """The names of its files of other kinds."""


def open_inputs(
    images: Images,
    question: str,
    options: Sequence[str] = (),
    option_images: Sequence[ImageSource] = (),
) -> Inputs:
    if isinstance(images, Folder):
        check_question(images[:1], question, options, option_images)
        if option_images:
            raise InputError("a question about a folder cannot have options that are images")
        return _of_files("the folder", images, question, options)
    single = isinstance(images, str | bytes) or not isinstance(images, Sequence)
    sources: list[Any] = [images] if single else list(images)  # type: ignore[arg-type]
    check_question(sources, question, options, option_images)
    folders = [Path(s) for s in sources if isinstance(s, str | os.PathLike) and os.path.isdir(s)]  # noqa: PTH112
    if folders and (sources[1:] or option_images):
        raise InputError(f"{folders[0]}: is a folder, which cannot be given with other images")
    if folders:
        return _open_folder(folders[0], question, options)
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


def _open_folder(folder: Path, question: str, options: Sequence[str]) -> Inputs:
    paths, others = find_files([folder])
    if len(paths) > MAX_FILES:
        raise InputError(f"{folder}: has {len(paths):,} images and PDFs; the limit is {MAX_FILES}")
    if (size := sum(path.stat().st_size for path in paths if os.path.isfile(path))) > MAX_BYTES:  # noqa: PTH113
        raise InputError(f"{folder}: its files have {size:,} bytes; the limit is {MAX_BYTES:,}")

    def name(path: Path) -> str:
        # A name that is not valid Unicode could not be written as JSON.
        return path.relative_to(folder).as_posix().encode(errors="replace").decode()

    def read(path: Path) -> ImageFile:
        try:
            if is_special(path):
                raise InputError(f"{path}: {NOT_REGULAR}")
            return ImageFile(name(path), read_image_file(path))
        except InputError as error:
            return ImageFile(name(path), error=str(error).replace(str(path), name(path)))

    inputs = _of_files(str(folder), map(read, paths), question, options)
    return replace(inputs, ignored=tuple(map(name, others)))


def _of_files(
    folder: str, sources: Iterable[ImageFile], question: str, options: Sequence[str]
) -> Inputs:
    files, unread = [], []
    for source in sources:
        try:
            if source.error:
                raise InputError(source.error)
            files.append(Reopened(source.data, source.name))
        except InputError as error:
            unread.append(str(error))
    if not files:
        raise InputError(f"{folder}: none of its files can be read; {unread[0]}")
    if (pages := sum(file.count for file in files)) > MAX_PAGES:
        raise InputError(f"{folder}: its files have {pages:,} pages; the limit is {MAX_PAGES:,}")
    return Inputs(
        tuple(files),
        as_typed(question),
        tuple(map(as_typed, options)),
        (),
        (None,) * len(files),
        tuple(file.name for file in files),
        tuple(unread),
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
