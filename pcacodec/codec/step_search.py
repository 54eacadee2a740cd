"""Searches the step for a file whose PSNR or size lies in a window.

A forecast gives the shape of the curve. Each pass over the picture corrects its height, and the second usually lands.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pcacodec.codec.forecast import OCTAVES
from pcacodec.codec.job import Encoded, Job
from pcacodec.codec.layers import Plan
from pcacodec.codec.quality import FINEST_STEP
from pcacodec.codec.samples import type_maximum

_MAX_PASSES = 60
_MAX_STRIDE = 2.5  # octaves of the step in one move
_FINEST_OCTAVE = math.log2(FINEST_STEP)
_RAGGED = 0.004  # Steps that are fewer octaves apart differ by chance alone.


class Goal(NamedTuple):
    """Asks for a `level`, which falls as the step grows, from `low` to `high`."""

    level: Callable[[Encoded], float]
    low: float
    high: float
    expected: np.ndarray  #: the forecast level at each of OCTAVES

    def expected_at(self, octave: float) -> float:
        return float(np.interp(octave, OCTAVES, self.expected))

    def octave_for(self, expected: float) -> float:
        return float(np.interp(-expected, -self.expected, OCTAVES))

    @property
    def first_octave(self) -> float:
        return self.octave_for((self.low + self.high) / 2)


class Point(NamedTuple):
    octave: float  #: log2 of the step
    level: float


def _gain(points: list[Point], goal: Goal) -> float:
    """How much the level moves for each move of its forecast, by the nearest point that is clear of the noise."""
    last, clear = points[-1], 4 * (goal.high - goal.low)
    moves = [
        (goal.expected_at(point.octave) - goal.expected_at(last.octave), point.level - last.level) for point in points
    ]
    usable = [move for move in moves if abs(move[0]) > clear and math.isfinite(move[1])]
    expected, real = min(usable, key=lambda move: abs(move[0]), default=(1, 1))
    return min(max(real / expected, 0.1), 4)


def _next_octave(points: list[Point], goal: Goal) -> float:
    """Follows the forecast from the last point, but stays between the nearest misses on either side."""
    last = points[-1]
    shortfall = (goal.low + goal.high) / 2 - last.level
    octave = goal.octave_for(goal.expected_at(last.octave) + shortfall / _gain(points, goal))
    octave = min(max(octave, last.octave - _MAX_STRIDE), last.octave + _MAX_STRIDE)
    finer = max((point.octave for point in points if point.level > goal.high), default=-math.inf)
    coarser = min((point.octave for point in points if point.level < goal.low), default=math.inf)
    if finer < octave < coarser or math.isinf(finer) or math.isinf(coarser):
        return octave
    if finer + _RAGGED < coarser:
        return (finer + coarser) / 2
    # The curve is ragged here, as on a tiny picture: try nearby steps, further off each time.
    return (finer + coarser) / 2 + (-1) ** len(points) * _RAGGED * len(points)


def _pass(job: Job, plan: Plan, octave: float) -> Encoded:
    plan = plan.with_step(2**octave)
    # What the stored step cannot express, lambda does.
    return job.lossy(plan, tradeoff=min(max(2**octave / plan.step, 0.8), 1.25) ** 4)


def _flat_octave(job: Job) -> float:
    return math.log2(64 * type_maximum(job.frames))


def flattest(job: Job) -> Encoded:
    """The file at a step so coarse that no level is left."""
    return _pass(job, job.plan(2 ** _flat_octave(job)), _flat_octave(job))


def search(job: Job, goal: Goal) -> list[Encoded]:
    """The file that meets the goal, or else those that came nearest from either side."""
    points: list[Point] = []
    nearest: dict[bool, Encoded] = {}
    octave, flat = goal.first_octave, _flat_octave(job)
    plan = job.plan(2 ** min(max(octave, _FINEST_OCTAVE), flat))
    while len(points) < _MAX_PASSES:
        octave = min(max(octave, _FINEST_OCTAVE), flat)
        encoded = _pass(job, plan, octave)
        level = goal.level(encoded)
        if goal.low <= level <= goal.high:
            return [encoded]
        above = level > goal.high
        if above not in nearest or (level < goal.level(nearest[above])) == above:
            nearest[above] = encoded
        if octave == (flat if above else _FINEST_OCTAVE):
            break
        points.append(Point(octave, level))
        octave = _next_octave(points, goal)
    return list(nearest.values())
