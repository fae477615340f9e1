"""A file's pages and tables, read when they are first needed."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from cachetools import LRUCache

from moce.documents.headings import headings_over
from moce.documents.rulings import rules_in
from moce.documents.tables import document_grids
from moce.documents.tables.find import find_parts
from moce.documents.tables.meaning import table_of
from moce.evidence.frame import Frame
from moce.evidence.geometry import enclose
from moce.evidence.page import Grid, Page
from moce.evidence.records import Table, TextLine
from moce.schema.query import Pages, Picture

Read = Callable[[Picture], Picture]
"""Gives a picture upright and with its text, if anything can read that."""

_KEPT = 32
_REACH = 16
"""For a question, a table is followed over so many pages each way. A longer one is incomplete."""


class PageTables(NamedTuple):
    tables: tuple[Table, ...]
    frames: dict[int, Frame]
    """Of the other pages that they are on, by number."""


class ParsedDocument:
    def __init__(self, file: Pages) -> None:
        self.file = file
        self._tables: LRUCache[tuple[str, int, tuple[TextLine, ...]], PageTables] = LRUCache(_KEPT)

    def picture(self, index: int, read: Read) -> Picture:
        picture = self.file.picture(index)
        return picture if picture.text and not picture.unread else read(picture)

    def page(self, index: int, read: Read) -> Page:
        """From the text layer, with no drawing, where that has the page's text."""
        return self.file.page(index) or self.page_of(self.picture(index, read))

    def grids(self, indices: Iterable[int], read: Read) -> Iterator[Grid]:
        """The tables on some pages. Only a page or two are in memory at a time."""
        return document_grids(self.page(index, read) for index in indices)

    def tables(self, picture: Picture, read: Read) -> PageTables:
        """The tables that a picture of this file shows, with their rows on other pages."""
        key = picture.digest, picture.frame.page or 1, picture.lines
        if key not in self._tables:
            reach = 0 if picture.is_part else _REACH
            self._tables[key] = self._tables_on(self.page_of(picture), read, reach)
        return self._tables[key]

    def printed_tables(self, page: Page, read: Read) -> PageTables:
        """The same for a page of the text layer, which is not drawn for it."""
        if (key := ("", page.number, page.lines)) not in self._tables:
            self._tables[key] = self._tables_on(page, read, _REACH)
        return self._tables[key]

    def _tables_on(self, page: Page, read: Read, reach: int) -> PageTables:
        grids = self.whole_grids(page, read, reach)
        others = {number for grid in grids for number in grid.pages} - {page.number}
        return PageTables(
            tuple(table_of(_titled(grid, page), page.number) for grid in grids),
            {n: (self.file.layer(n - 1) or self.picture(n - 1, read)).frame for n in others},
        )

    def page_of(self, picture: Picture) -> Page:
        number = picture.frame.page or 1
        if not picture.is_part and (page := self.file.page(number - 1)):
            return replace(page, lines=picture.lines)
        return Page(number, picture.image.size, picture.lines, rules_in(picture.image))

    def whole_grids(self, page: Page, read: Read, reach: int) -> list[Grid]:
        """A page's tables, each followed over at most `reach` pages before it and after it."""
        pages, count = {page.number: page}, self.file.count
        wanted = range(page.number - 1, page.number + 2) if reach and count > 1 else range(0)
        if wanted and not find_parts(page):
            return []
        while True:
            for number in wanted:
                if (
                    number not in pages
                    and 1 <= number <= count
                    and abs(number - page.number) <= reach
                ):
                    pages[number] = self.page(number - 1, read)
            found = document_grids(pages[number] for number in sorted(pages))
            grids = [grid for grid in found if page.number in grid.pages]
            edges = {min(pages), max(pages)} - {1, count} if reach else set()
            open_ended = [not edges.isdisjoint(grid.pages) for grid in grids]
            if not any(open_ended) or len(wanted) > 2 * reach:
                pairs = zip(grids, open_ended, strict=True)
                return [replace(grid, complete=False) if cut else grid for grid, cut in pairs]
            # Twice as far each time, so that a long table's pages are not searched too often.
            wanted = range(page.number - len(wanted) + 1, page.number + len(wanted))


def _titled(grid: Grid, page: Page) -> Grid:
    """A table with no title of its own goes by the heading above it."""
    if grid.title or grid.pages[0] != page.number:
        return grid
    box = enclose(cell.box for cell in grid.cells if cell.page == page.number)
    return replace(grid, title=" ".join(headings_over(page.lines, box)[-1:]))
