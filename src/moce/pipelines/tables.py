"""All of a file's tables, with no question asked."""

import logging
from collections.abc import Callable, Iterator

from moce.documents.scripts import script_warnings
from moce.pipelines.gather import Gatherer
from moce.schema.errors import InputError
from moce.schema.progress import Progress
from moce.schema.query import Pages, Picture
from moce.schema.tables import PrintedTable

log = logging.getLogger(__name__)


def printed_tables(
    gatherer: Gatherer, file: Pages, page: int | None, watch: Callable[[int, int], None] | None
) -> list[PrintedTable]:
    """With `page`, those that are on that page, with their rows on other pages."""
    if page is not None and not 1 <= page <= file.count:
        raise InputError(f"{file.name}: has no page {page}; its pages are 1 to {file.count}")

    def read(picture: Picture) -> Picture:
        found = read_or_refuse(gatherer, file, picture)
        for warning in script_warnings(found.lines):
            log.warning("%s, page %d: %s", file.name, picture.frame.page or 1, warning)
        return found

    def indices() -> Iterator[int]:
        for index in range(file.count):
            yield index
            if watch:
                watch(index + 1, file.count)

    document = gatherer.document(file)
    if page is None:
        grids = list(document.grids(indices(), read))
    else:
        grids = document.whole_grids(document.page(page - 1, read), read, file.count)
    return [PrintedTable.of(grid, file.name) for grid in grids]


def read_or_refuse(gatherer: Gatherer, file: Pages, picture: Picture) -> Picture:
    """A page with its text. It is an error if nothing can read that."""
    found = gatherer.reader(progress := Progress())(picture)
    if progress.failed or not found.text:
        why = "; ".join(progress.warnings) or "has no text layer, and no expert reads text"
        raise InputError(f"{file.name}, page {picture.frame.page or 1}: {why}")
    return found
