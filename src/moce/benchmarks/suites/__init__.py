"""The benchmarks by name: how each is read and scored."""

from pkgutil import resolve_name

from moce.benchmarks.items import Suite

SUITES = {
    "pope": "moce.benchmarks.suites.pope:SUITE",
    "mmbench": "moce.benchmarks.suites.mmbench:SUITE",
    "seed": "moce.benchmarks.suites.seed:SUITE",
    "mmvet": "moce.benchmarks.suites.mmvet:SUITE",
    "mme": "moce.benchmarks.suites.paired:MME",
    "hallusion": "moce.benchmarks.suites.paired:HALLUSION",
    "chair": "moce.benchmarks.suites.chair:SUITE",
    "chartqa": "moce.benchmarks.suites.reading:CHARTQA",
    "textvqa": "moce.benchmarks.suites.reading:TEXTVQA",
    "docvqa": "moce.benchmarks.suites.reading:DOCVQA",
    "cogsense": "moce.cogsense.suite:SUITE",
    "emma": "moce.benchmarks.suites.emma:SUITE",
    "custom": "moce.benchmarks.suites.custom:SUITE",
}


def load_suite(name: str) -> Suite:
    suite: Suite = resolve_name(SUITES[name])
    return suite
