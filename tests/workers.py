"""Pipelines on fake models, for Ray's workers to import."""

import os
import signal
from pathlib import Path

from fakes import Model, objects, pipeline

from moce import MoceError


def build(notes=None):
    """Answers depend on the words and the pixels. Workers note each question in `notes`."""

    def own(prompt):
        word = prompt.text.split()[0]
        if notes:
            with Path(notes).open("a") as file:
                print(word, os.getpid(), os.environ.get("CUDA_VISIBLE_DEVICES") or "-", file=file)
            if word == "always" or (word == "once" and Path(notes).read_text().count("once") == 1):
                os.kill(os.getpid(), signal.SIGKILL)
            if word == "fatal":
                raise MoceError("the weights are gone")
        return "B" if prompt.letters else f"{word} {prompt.pictures[0].digest[:8]}"

    return pipeline(Model(own), detr=objects(("dog", (1, 2, 30, 40), 0.999)))
