"""What the benchmarks of the Python API share. Import it before numpy: it gives BLAS one thread."""

import math
import os
import time
from collections.abc import Callable

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"


def best_times(
    *actions: Callable[[], object], seconds: float = 1.0, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """The least time of each action. They take turns, at least twice each, so that a slow spell hits all alike."""
    best, rounds, end = [math.inf] * len(actions), 0, clock() + seconds
    while rounds < 2 or clock() < end:
        for index, action in enumerate(actions):
            start = clock()
            action()
            best[index] = min(best[index], clock() - start)
        rounds += 1
    return best


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))
