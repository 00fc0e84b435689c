"""How many processor cores to put to work."""

from __future__ import annotations

import os

# Our jobs are short, and more threads than this cost more to wake than they save.
_MOST = 4


def usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return min(_MOST, len(affinity(0)) if affinity else os.cpu_count() or 1)
