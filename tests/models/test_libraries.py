import logging
import os
import subprocess
import sys
import warnings

import numpy as np

from moce.models import embedder as embedding
from moce.models.libraries import quiet
from moce.pipelines.config import Config


def test_quiet_blocks_that_overlap_restore_what_the_first_found():
    logger = logging.getLogger("timm")
    before = list(warnings.filters), logger.level
    first, second = quiet(), quiet()
    # As on two threads, the block that began first also ends first.
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert (warnings.filters[0][0], logger.level) == ("ignore", logging.ERROR)
    second.__exit__(None, None, None)
    assert (list(warnings.filters), logger.level) == before


def test_importing_moce_leaves_the_environment_alone():
    script = (
        "import os; was = dict(os.environ); from moce import Pipeline; assert os.environ == was"
    )
    clean = {key: value for key, value in os.environ.items() if "CACHE_CAPACITY" not in key}
    subprocess.run([sys.executable, "-c", script], env=clean, check=True)


def test_the_embedder_keeps_its_latest_texts_and_takes_more_than_it_keeps(monkeypatch):
    monkeypatch.setattr(embedding, "_CACHED_TEXTS", 2)
    embedder, embedded = embedding.SentenceEmbedder(Config().embedder), []
    embedder._encoder = lambda texts: embedded.extend(texts) or np.eye(4)[list(map(len, texts))]
    assert embedder.embed(["ccc", "a", "bb", "a"]).argmax(1).tolist() == [3, 1, 2, 1]
    embedder.embed(["bb", "ccc", "a"])
    assert embedded == ["a", "bb", "ccc", "a"]
