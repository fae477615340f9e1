"""The benchmarks by name: how each is read and scored."""

from moce.benchmarks.items import Suite
from moce.benchmarks.suites import cogsense, custom, emma, mmbench, mmvet, pope, reading, seed

SUITES: dict[str, Suite] = {
    "pope": pope.SUITE,
    "mmbench": mmbench.SUITE,
    "seed": seed.SUITE,
    "mmvet": mmvet.SUITE,
    "chartqa": reading.CHARTQA,
    "textvqa": reading.TEXTVQA,
    "docvqa": reading.DOCVQA,
    "cogsense": cogsense.SUITE,
    "emma": emma.SUITE,
    "custom": custom.SUITE,
}
