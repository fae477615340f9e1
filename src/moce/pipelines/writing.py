"""Writing outputs so that neither a kill nor a full disk leaves half of one."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from moce.schema.errors import MoceError


def replace_file(path: Path, pieces: Iterable[bytes]) -> None:
    """A link is followed, and permissions are kept."""
    target = path.resolve()
    draft = target.with_name(target.name + ".partial")
    with writing(path):
        try:
            with draft.open("wb") as file:
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                file.writelines(pieces)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def writing(path: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MoceError(
            f"{path}: cannot be written: {error.strerror}; "
            "finished rows are kept, so run again to resume"
        ) from error
