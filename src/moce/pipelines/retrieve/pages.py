"""Choosing the pages that a question is about. OCR reads those that a search needs it for."""

import logging
from collections.abc import Sequence

from moce.documents.layout import transcript
from moce.pipelines.gather import Gatherer
from moce.pipelines.inputs import Inputs
from moce.reasoning.language.question import Question
from moce.retrieval.index import Indexes, ReadPage
from moce.retrieval.places import named_pages
from moce.retrieval.search import Found, Hit, Place, search
from moce.retrieval.units import units_of
from moce.schema.errors import InputError
from moce.schema.progress import PageSearch, Progress
from moce.schema.query import Pages

log = logging.getLogger(__name__)

_SETTLED = 0.85
"""The share of a question that a page must print for scans among the others to be left unread."""
_LIKELY = 0.6
"""The share that one unit must print for the text in images to be left unread."""
_LACKING = 0.25
"""With this share of a question on no page, images on any page may hold it."""
_MOST_IMAGES = 6
_REPORT_EVERY = 10
_LISTED = 5


class PageChooser:
    def __init__(self, gatherer: Gatherer, indexes: Indexes) -> None:
        self._gatherer, self._indexes = gatherer, indexes

    def in_file(
        self, progress: Progress, file: Pages, question: Question
    ) -> tuple[list[Hit], Question]:
        """The best first. Also the question, without any words that only named the page."""
        named, question = named_pages(question, file.count, file.labels)
        progress.page_named |= bool(named)
        if len(named) == 1:
            return [Hit(0, named[0])], question
        hits = self._search(progress, [file], question, [(0, index) for index in named])
        if named:
            numbers = " and ".join(str(hit.index + 1) for hit in hits)
            progress.warnings.append(
                f"the number may mean the file's pages {numbers}: both were read"
            )
        return hits, question

    def in_folder(self, progress: Progress, inputs: Inputs, question: Question) -> list[Hit]:
        """A file that cannot be read is left out, with a warning."""
        unread, pages = list(inputs.unread), list[Place]()
        for n, file in enumerate(inputs.files):
            if (n + 1) % _REPORT_EVERY == 0:
                log.info("Reading file %d of %d", n + 1, len(inputs.files))
            try:
                with progress.timed("pages"):
                    texts = self._indexes.of(file).texts
                for index in (index for index, text in enumerate(texts) if text is None):
                    self._read(progress, file, index)
                pages += [(n, index) for index in range(file.count)]
            except InputError as error:
                unread.append(str(error))
        if not pages:
            raise InputError(f"none of the folder's files can be read; {unread[0]}")
        progress.warnings += [f"{reason}, so it is left out" for reason in unread]
        if others := inputs.ignored:
            listed = ", ".join(others[:_LISTED]) + (" and others" if others[_LISTED:] else "")
            progress.warnings.append(f"left out, as no image or PDF: {listed}")
        return self._search(progress, inputs.files, question, pages)

    def _search(
        self, progress: Progress, files: Sequence[Pages], question: Question, among: Sequence[Place]
    ) -> list[Hit]:
        """The best of some pages, or of all if `among` is empty."""
        pages = among or [(n, index) for n, file in enumerate(files) for index in range(file.count)]
        read: dict[Place, ReadPage] = {}

        def look(unread: Sequence[Place] = ()) -> Found:
            for done, (n, index) in enumerate(unread, 1):
                if page := self._read(progress, files[n], index, done, len(unread)):
                    read[n, index] = page
            with progress.timed("pages"):
                return search(question.text, files, pages, self._indexes, read)

        with progress.timed("pages"):
            scans = [p for p in pages if self._indexes.of(files[p[0]]).texts[p[1]] is None]
        found = look(scans if files[1:] or 2 * len(scans) > len(pages) else ())
        # A report's cover or a photo in it is not worth OCR once its own text has all the words.
        if scans and not read and (found.lacking or found.hits[0].features.on_page < _SETTLED):
            found = look(scans)
        if left := len(scans) - len(read):
            progress.warnings.append(
                f"{left} of {len(pages)} pages have no text layer, and were not searched"
            )
        if images := self._with_images(progress, files, pages, found):
            found = look(images)
        hits = found.best
        if files[1:] or len(among) in (0, files[0].count):
            numbers = ", ".join(str(hit.index + 1) for hit in hits)
            progress.trace.routing.append(f"of {len(pages)} pages, these fit best: {numbers}")
            examined = tuple(hit.index + 1 for hit in hits)
            progress.searches.append(PageSearch(examined, len(pages), len(files)))
        return hits

    def _with_images(
        self, progress: Progress, files: Sequence[Pages], pages: Sequence[Place], found: Found
    ) -> list[Place]:
        """Pages whose images, such as charts, may hold what the text layer does not."""
        likely = found.hits[0].features.in_unit * (1 - found.lacking) >= _LIKELY
        if likely or not self._gatherer.providers("text", "document"):
            return []
        wanted = [(hit.file, hit.index) for hit in found.hits]
        with progress.timed("pages"):
            unread = [
                (n, index)
                for n, index in dict.fromkeys(
                    [*wanted, *(pages if found.lacking > _LACKING else ())]
                )
                if self._indexes.of(files[n]).has_images(files[n], index)
            ]
        if left := unread[_MOST_IMAGES:]:
            progress.warnings.append(f"the images on {len(left)} pages were not searched for text")
        return unread[:_MOST_IMAGES]

    def _read(
        self, progress: Progress, file: Pages, index: int, done: int = 1, of: int = 1
    ) -> ReadPage | None:
        """A page with the text that OCR finds, if it can. `done` and `of` are for the log."""
        known = self._indexes.of(file).read
        if index not in known:
            if done % _REPORT_EVERY == 0:
                log.info("Reading page %d of %d", done, of)
            document, failed = self._gatherer.document(file), len(progress.failed)
            picture = document.picture(index, self._gatherer.reader(progress))
            if not picture.text or len(progress.failed) > failed:
                return None
            with progress.timed("pages"):
                page = document.page_of(picture)
                known[index] = ReadPage("\n".join(transcript(page.lines)), units_of(page))
        return known[index]
