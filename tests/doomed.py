"""The real command line on fake models, with a fault of the test's choosing.

python doomed.py FAULT ARGUMENT...
FAULT is `none`, `full:BYTES`, or a signal and when it comes: `SIGINT:q3`, `SIGKILL:fsync:4`.
"""

import os
import resource
import signal
import sys
from itertools import count

from fakes import Model, page, pipeline

from moce.cli.main import main
from moce.cli.options import PipelineFlags
from moce.experts.runner import ExpertRunner
from moce.reasoning.language.identify import likeliest

kind, *when = sys.argv.pop(1).split(":")


def own(prompt):
    word = prompt.text.split()[0]
    if when == [word]:
        signal.raise_signal(signal.Signals[kind])
    return word


def build(*_):
    built = pipeline(Model(own, genre="Document"), settings={"cache.enabled": True}, ocr=page("x"))
    # What is read depends on the pixels, so an entry for another picture would show.
    built.experts["ocr"].run = lambda image, request: page(f"Width: {image.width}")
    return built


def interrupted(name, nth):
    real, calls = getattr(os, name), count(1)

    def call(*arguments, **options):
        if next(calls) == nth:
            signal.raise_signal(signal.Signals[kind])
        return real(*arguments, **options)

    setattr(os, name, call)


# A shell starts background jobs with this signal ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
if kind == "full":
    # The limit is on every file, and the language model is unpacked through one.
    likeliest("text")
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(when[0]), int(when[0])))
elif len(when) == 2:
    interrupted(when[0], int(when[1]))
ExpertRunner._precision = "known without torch"
PipelineFlags.build = build
main()
