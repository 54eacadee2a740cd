"""The encoder's choices for the exact layer. None of them is part of the format."""

import math
from collections.abc import Callable

import numpy as np

from pcacodec.format.exact import Settings

Trial = Callable[[Settings, slice, slice], int]
FORCE: dict = {}


def sparse_values(samples: np.ndarray, low: int, high: int, max_error: int) -> np.ndarray | None:
    """The values in use, if they lie further apart than the bins would."""
    used = np.zeros(high + 1, bool)
    used[samples.ravel()] = True
    values = np.flatnonzero(used)
    return values if len(values) > 1 and np.median(np.diff(values)) > 2 * max_error + 1 else None


def list_pays(values: np.ndarray, list_bytes: int, samples: int, max_error: int) -> bool:
    return samples > 8 * len(values)


def choose(planes: np.ndarray, top: int, max_error: int, guided: bool, effort: int, trial: Trial) -> Settings:
    rows = planes[0, :: max(1, planes.shape[1] // 32)]
    flat = 4 * np.count_nonzero(rows[:, 1:] == rows[:, :-1]) > 2 * rows.size
    return Settings(top, max_error, guided, bool(flat), 2 if effort > 2 else 0, 5)._replace(**FORCE)
