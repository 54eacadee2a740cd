"""Searches the step for a file whose PSNR or size lies in a window.

A forecast gives the shape of the curve. A rehearsal on a few patches and then a pass over the whole picture correct its
height, and the second pass usually lands. The curve of a small picture is ragged, by as much as the window is wide:
there, each further pass is a fresh draw, aimed by the mean of those before.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pcacodec.codec.forecast import OCTAVES
from pcacodec.codec.job import Encoded, Job
from pcacodec.codec.layers import Plan
from pcacodec.codec.quality import FINEST_STEP
from pcacodec.codec.samples import scattered_patches, type_maximum

# The search gives up after coding this many samples, but within these numbers of passes.
_PATIENCE, _MIN_PASSES, _MAX_PASSES = 1 << 23, 12, 60
_PATCH, _MIN_PATCHES, _MAX_PATCHES, _REHEARSED_SHARE = 128, 2, 16, 6
_MAX_STRIDE = 2.5  # octaves of the step in one move
_FINEST_OCTAVE = math.log2(FINEST_STEP)
_RAGGEDNESS = 12  # A file of n bytes lies about this / sqrt(n) windows off the smooth curve.
_SLOPE_ERROR = 0.1
_EXACT_LEVEL = 30  # above the goal: it stands in for the infinite PSNR of a pass that came out exact
_LAMBDA_POWER = 5  # Lambda moves the level about a fifth as much as the step does.
_SKEWS = sorted(np.arange(-32, 33) / 128, key=abs)  # in octaves
_RAGGED_BYTES = 4000  # A smaller file that misses is worth drawing afresh, at a step not yet tried.


class Goal(NamedTuple):
    """Asks for a `level`, which falls as the step grows, from `low` to `high`."""

    level: Callable[[Encoded], float]
    low: float
    high: float
    forecast: Callable[[Job], np.ndarray]  #: the level at each of OCTAVES
    expected: np.ndarray  #: the forecast for the whole picture
    seams: float  #: what the seams between a rehearsal's patches add to its level

    def in_windows(self, level: np.ndarray) -> np.ndarray:
        """How many widths of the window a level is above its middle."""
        return (level - self.low) / (self.high - self.low) - 0.5

    def octave_for(self, expected: float) -> float:
        """Where the forecast is this many windows above the goal."""
        return float(np.interp(-expected, -self.in_windows(self.expected), OCTAVES))


class Misses(NamedTuple):
    """The passes so far. All but `octaves`, the log2 of their steps, are in windows."""

    octaves: np.ndarray
    expected: np.ndarray
    real: np.ndarray
    noise: np.ndarray


def _gain(misses: Misses) -> float:
    """How far the level moves for a move of its forecast, from the last pass and the nearest one clear of its noise."""
    expected, real = misses.expected - misses.expected[-1], misses.real - misses.real[-1]
    distances = np.where(np.abs(expected) > 2 + 10 * misses.noise[-1], np.abs(expected), np.inf)
    nearest = distances.argmin()
    return min(max(real[nearest] / expected[nearest], 0.1), 4) if distances[nearest] < np.inf else 1


def _next_octave(misses: Misses, goal: Goal) -> float:
    """Follows the forecast from each pass, trusting the near ones most, but stays between those that clearly missed."""
    weights = 1 / (misses.noise**2 + (_SLOPE_ERROR * misses.real) ** 2)
    octave = goal.octave_for(weights @ (misses.expected - misses.real / _gain(misses)) / weights.sum())
    octave = min(max(octave, misses.octaves[-1] - _MAX_STRIDE), misses.octaves[-1] + _MAX_STRIDE)
    clear = np.abs(misses.real) > 3 * misses.noise
    finer = misses.octaves.max(where=clear & (misses.real > 0), initial=-np.inf)
    coarser = misses.octaves.min(where=clear & (misses.real < 0), initial=np.inf)
    if finer < octave < coarser:
        return float(octave)
    return float(finer + 1 if coarser == np.inf else coarser - 1 if finer == -np.inf else (finer + coarser) / 2)


def _pass(job: Job, plan: Plan, octave: float) -> Encoded:
    """Lambda closes the gap between the plan's step and the one that is wanted."""
    return job.lossy(plan, tradeoff=min(max(2**octave / plan.step, 0.85), 1.2) ** _LAMBDA_POWER)


def _rehearsed(job: Job, plan: Plan, goal: Goal) -> Goal:
    """The goal, with its forecast moved by as much as the forecast for a sixth of the picture is off."""
    header = job.header
    cells = header.frames * (header.width // _PATCH) * (header.height // _PATCH)
    count = min(cells // _REHEARSED_SHARE, _MAX_PATCHES)
    if count < _MIN_PATCHES:
        return goal
    frames = scattered_patches(job.frames, _PATCH, count).reshape(1, -1, _PATCH, header.bands)
    bare = replace(header, width=_PATCH, height=count * _PATCH, frames=1, chunks={})
    part = replace(job, frames=frames, header=bare, progress=None)
    error = goal.level(part.lossy(plan)) - goal.seams - np.interp(math.log2(plan.step), OCTAVES, goal.forecast(part))
    return goal._replace(expected=goal.expected + error) if math.isfinite(error) else goal


def _flat_octave(job: Job) -> float:
    return math.log2(64 * type_maximum(job.frames))


def flattest(job: Job) -> Encoded:
    """The file at a step so coarse that hardly a level is left."""
    return _pass(job, job.plan(2 ** _flat_octave(job)), _flat_octave(job))


def search(job: Job, goal: Goal) -> list[Encoded]:
    """The file that meets the goal, or else those that came nearest from either side."""
    rows: list[tuple[float, float, float]] = []
    nearest: dict[bool, Encoded] = {}
    tried: set[float] = set()
    flat = _flat_octave(job)
    plan = job.plan(2 ** min(max(goal.octave_for(0), _FINEST_OCTAVE), flat))
    goal = _rehearsed(job, plan, goal)
    octave = goal.octave_for(0)
    for count in range(min(max(_PATIENCE // job.frames.size, _MIN_PASSES), _MAX_PASSES)):
        octave = min(max(octave, _FINEST_OCTAVE), flat)
        plans = (plan.with_step(2 ** (octave + skew)) for skew in _SKEWS)
        plan = next((near for near in plans if near.step not in tried), None) or plan.with_step(2**octave)
        encoded = _pass(job, plan, octave)
        if len(encoded.data) < _RAGGED_BYTES or count > 2:
            tried.add(plan.step)
        level = goal.level(encoded)
        if goal.low <= level <= goal.high:
            return [encoded]
        above = level > goal.high
        if above not in nearest or (level < goal.level(nearest[above])) == above:
            nearest[above] = encoded
        if octave == (flat if above else _FINEST_OCTAVE):
            break
        rows.append((octave, min(level, goal.high + _EXACT_LEVEL), len(encoded.data)))
        octaves, levels, sizes = np.array(rows).T
        expected = goal.in_windows(np.interp(octaves, OCTAVES, goal.expected))
        misses = Misses(octaves, expected, goal.in_windows(levels), _RAGGEDNESS / np.sqrt(sizes))
        octave = _next_octave(misses, goal)
    return list(nearest.values())
