import os
from itertools import islice
from pathlib import Path

import pytest

from moce.cogsense import generators, sources
from moce.cogsense.sets import read_set
from moce.documents.open import open_picture


@pytest.fixture(scope="session")
def real():
    """Samples of the public sets in their own formats, which are not in the repository."""
    beside = Path(__file__).parents[3] / "shared" / "data"
    folder = Path(os.environ.get("MOCE_DATA", beside)) / "puzzles"
    if not folder.is_dir():
        pytest.skip("no puzzle samples; set MOCE_DATA")
    return folder


@pytest.fixture
def build(tmp_path):
    def build(source, root, name="set", **settings):
        outcome = sources.build(
            source, root, tmp_path / name, lambda image: open_picture(image).image, **settings
        )
        return list(read_set(tmp_path / name)), outcome

    return build


@pytest.fixture
def generated(tmp_path):
    def generated(count, *kinds, name="generated", seed=0):
        puzzles = islice(generators.generate(*kinds, seed=seed, size=64), count)
        generators.write(puzzles, count, tmp_path / name)
        return tmp_path / name

    return generated
