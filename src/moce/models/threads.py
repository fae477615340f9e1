"""How many cores a model may use, and how its threads wait for work."""

import os

import psutil

_WAITING = {"GOMP_SPINCOUNT": "3000", "KMP_BLOCKTIME": "0", "OPENBLAS_THREAD_TIMEOUT": "14"}


def cores() -> int:
    """`OMP_NUM_THREADS` if it is set, as for torch and numpy. Else those that this process has."""
    if (wanted := os.environ.get("OMP_NUM_THREADS", "")).isdigit() and int(wanted):
        return int(wanted)
    physical = psutil.cpu_count(logical=False) or 1
    allowed = getattr(psutil.Process(), "cpu_affinity", None)
    return min(physical, len(allowed())) if allowed else physical


def share_cores() -> None:
    """Have idle threads sleep after microseconds. Each library reads this when it is imported.

    By default they spin for milliseconds, and keep the core from whichever has work to do.
    """
    if "OMP_WAIT_POLICY" not in os.environ:
        for name, value in _WAITING.items():
            os.environ.setdefault(name, value)
