"""What a person should check after an extraction: doubtful cells, failed sums and duplicates."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from moce.evidence.values import squash
from moce.extract.sheets import FileRow
from moce.records.schema import Schema

_IDENTIFYING = (
    ("number", "vendor"),
    ("number", "date", "total"),
    ("opening", "closing"),
)
"""Two files are the same document if they agree in all the roles of one of these."""
_WITHOUT_NUMBER = ("vendor", "date", "total")


def with_duplicates(
    rows: Sequence[FileRow], schema: Schema, contents: Mapping[str, str]
) -> list[FileRow]:
    """Each row names the first file that is the same document. `contents` has the files' hashes."""
    first: dict[object, str] = {}
    marked = []
    for row in rows:
        keys = [contents[row.file], *_identities(row, schema)] if row.found.fields else []
        earlier = next((first[key] for key in keys if key in first), None)
        for key in keys:
            first.setdefault(key, earlier or row.file)
        marked.append(replace(row, duplicate_of=earlier))
    return marked


def _identities(row: FileRow, schema: Schema) -> Iterator[tuple[object, ...]]:
    cells = {field.role: row.found.fields.get(field.name) for field in schema.fields}
    values = {
        role: squash(cell.value) if isinstance(cell.value, str) else cell.value
        for role, cell in cells.items()
        if cell and cell.value is not None
    }
    for roles in (*_IDENTIFYING, *[_WITHOUT_NUMBER] * ("number" not in values)):
        if values.keys() >= set(roles):
            # An account may end two months as it began them.
            items = [[cell.value for cell in item.values()] for item in row.found.items]
            yield roles, *(values[role] for role in roles), "opening" in roles and repr(items)


def to_check(rows: Sequence[FileRow]) -> list[str]:
    """A line for each file that needs a look, the gravest first."""
    ordered = sorted(rows, key=lambda row: not any(_faults(row)))
    reasons = ((row.file, "; ".join((*_faults(row), *_doubts(row)))) for row in ordered)
    return [f"{file}: {why}" for file, why in reasons if why]


def _faults(row: FileRow) -> Iterator[str]:
    if row.duplicate_of:
        yield f"the same as {row.duplicate_of}"
    yield from (f"failed check: {check.text}" for check in row.found.checks if not check.holds)
    for name, cell in row.found.fields.items():
        if cell.support == "conflict":
            readings = " or ".join(map(str, (cell.value, *cell.alternatives)))
            yield f"conflict in {name}: {readings}"


def _doubts(row: FileRow) -> Iterator[str]:
    found = row.found
    unsure = {n: cell.value for n, cell in found.fields.items() if cell.support == "unsupported"}
    if names := [name for name, value in unsure.items() if value is not None]:
        yield f"unconfirmed: {', '.join(names)}"
    if names := [name for name, value in unsure.items() if value is None]:
        yield f"not found: {', '.join(names)}"
    items = [item for rows in (found.items, *found.lists.values()) for item in rows]
    if count := sum(any(c.support != "supported" for c in item.values()) for item in items):
        yield f"{count} of {len(items)} items"
    yield from found.warnings
