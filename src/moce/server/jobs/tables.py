"""The job of reading each file's tables."""

from collections.abc import Mapping
from functools import partial

from pydantic import TypeAdapter

from moce.documents.open import ImageFile
from moce.schema.tables import PrintedTable
from moce.server.jobs.runner import Run
from moce.server.jobs.store import Result, StoredFile
from moce.server.queue import Watch

_TABLES = TypeAdapter(list[PrintedTable])


async def work(run: Run, files: list[StoredFile]) -> Result:
    """Each page takes a turn of its own, and so does a table that runs over several."""
    (file,), found, page = files, list[PrintedTable](), 1

    def read(source: ImageFile, page: int, watch: Watch) -> list[PrintedTable]:
        return run.queue.pipeline.tables(source, page=page)

    source = await run.content(file)
    while page <= file.pages:
        run.stages = [f"{file.name}, page {page} of {file.pages}"]
        tables = await run.step(partial(read, source, page))
        found += [table for table in tables if table.pages[0] == page]
        page = max([page + 1, *(table.pages[-1] for table in tables)])
    return Result(None, _TABLES.dump_json(found).decode())


def tables_of(results: Mapping[int, Result]) -> list[PrintedTable]:
    bodies = (results[position].body for position in sorted(results))
    return [table for body in bodies if body for table in _TABLES.validate_json(body)]
