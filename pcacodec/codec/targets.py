"""Guaranteed targets: a file just under a budget or just over a PSNR, or the exact file where that is better."""

import math
from dataclasses import replace

import numpy as np

from pcacodec.codec import forecast
from pcacodec.codec.job import NEARLY_EXACT_STEP, Encoded, Job
from pcacodec.codec.step_search import Goal, flattest, search
from pcacodec.errors import TargetError

PSNR_WINDOW_DB = 0.1
SIZE_WINDOW, SMALL_SIZE_WINDOW, SMALL_BYTES = 0.02, 0.03, 1000

_PSNR_MARGIN_DB = 1e-9  # for another program's rounding of the same measure
_HEAD_BYTES = 16
# A forecast is tilted by this for each octave, so that it still falls where the picture has nothing left to lose.
_TILT = 0.02


def _psnr(encoded: Encoded) -> float:
    return math.inf if encoded.psnr_db is None else encoded.psnr_db


def _size(encoded: Encoded) -> int:
    return len(encoded.data)


def _forecast(job: Job) -> forecast.Forecast:
    return forecast.forecast(job.patches(forecast.PATCH, forecast.SAMPLES))


def _exact(job: Job, goal: Goal) -> Encoded | None:
    """The exact file, where it may compete with a lossy one: at a very fine step, or on a picture of few colours."""
    return job.bounded(0) if 2**goal.first_octave < NEARLY_EXACT_STEP else job.as_palette()


def reach_psnr(job: Job, psnr_db: float) -> Encoded:
    """The smallest file found with at least this PSNR. The exact file always has it."""
    job = replace(job, measured=True)
    expected = 20 * math.log10(job.peak) - 10 * np.log10(_forecast(job).squared_error) - _TILT * forecast.OCTAVES
    goal = Goal(_psnr, psnr_db + _PSNR_MARGIN_DB, psnr_db + PSNR_WINDOW_DB, expected)
    met = [encoded for encoded in search(job, goal) if _psnr(encoded) >= goal.low]
    if not met:
        return job.bounded(0)
    return min(filter(None, [_exact(job, goal), *met]), key=_size)


def fit_bytes(job: Job, budget: int) -> Encoded:
    """The best file found of at most `budget` bytes."""
    header, budget = job.header, min(budget, 1 << 48)
    fixed = _HEAD_BYTES + sum(map(len, header.chunks.values()))
    expected = np.log2(fixed + _forecast(job).bits * job.colour.size / 8) - _TILT * forecast.OCTAVES
    least = math.ceil(budget * (1 - (SMALL_SIZE_WINDOW if budget < SMALL_BYTES else SIZE_WINDOW)))
    goal = Goal(
        lambda encoded: math.log2(_size(encoded)), math.log2(max(least, 1) - 0.5), math.log2(budget + 0.5), expected
    )
    exact = _exact(job, goal)
    if exact and _size(exact) <= budget:
        return exact
    met = [encoded for encoded in search(job, goal) if _size(encoded) <= budget]
    if met and _size(met[0]) >= least:
        return met[0]
    # The window was missed: the budget is past one end of the lossy files' range, or falls in a gap of it.
    others = [exact or job.bounded(0), *(met or [flattest(job)])]
    for encoded in others:
        if _size(encoded) <= budget:
            return encoded
    smallest = min(map(_size, others))
    bpp = math.ceil(8e6 * smallest / (header.frames * header.width * header.height)) / 1e6
    raise TargetError(f"a file of {budget:,} bytes is out of reach: the smallest is {smallest} bytes ({bpp:f} bpp)")
