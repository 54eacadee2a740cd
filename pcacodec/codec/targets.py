"""Guaranteed targets: searches the step for a file just under a budget, or just over a PSNR.

Both the PSNR and the logarithm of the size fall almost linearly with the logarithm of the step. A few passes over a
small mosaic of the picture give that line; each full pass corrects it, and the second one usually lands.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from pcacodec.codec.job import Encoded, Job
from pcacodec.codec.layers import Plan
from pcacodec.codec.quality import step_and_gains
from pcacodec.codec.samples import scattered_patches, type_maximum
from pcacodec.errors import TargetError

PSNR_WINDOW_DB = 0.1
SIZE_WINDOW, SMALL_SIZE_WINDOW, SMALL_BYTES = 0.02, 0.03, 1000

_PATCH, _MOSAIC_SHARE, _MIN_PATCHES, _MAX_PATCHES = 64, 10, 4, 128
_MAX_PASSES = 40
_MAX_STRIDE = 2.5  # octaves of the step in one move
# Below this mean squared error the exact file may be the better answer.
_NEARLY_EXACT = 1.5


class Goal(NamedTuple):
    """Asks for a `level`, which falls as the step grows, from `low` to `high`."""

    level: Callable[[Encoded], float]
    low: float
    high: float
    slope: float  #: the usual fall of the level for each octave of the step

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2


class Point(NamedTuple):
    octave: float  #: log2 of the step
    level: float


def _slope(points: list[Point], usual: float) -> float:
    """The fall for each octave at the last point, from the nearest one that is far enough to be above the noise."""
    last = points[-1]
    others = [point for point in points if abs(point.octave - last.octave) > 0.08 and point.level < math.inf]
    if not others or last.level == math.inf:
        return usual
    other = min(others, key=lambda point: abs(point.octave - last.octave))
    return min(max((other.level - last.level) / (last.octave - other.octave), usual / 20), usual * 4)


def _next_octave(points: list[Point], goal: Goal, slope: float) -> float:
    """Follows the slope from the last point, but stays between the nearest misses on either side."""
    last = points[-1]
    octave = last.octave + min(max((last.level - goal.middle) / slope, -_MAX_STRIDE), _MAX_STRIDE)
    finer = max((point.octave for point in points if point.level > goal.high), default=-math.inf)
    coarser = min((point.octave for point in points if point.level < goal.low), default=math.inf)
    if finer < octave < coarser or math.isinf(finer) or math.isinf(coarser):
        return octave
    if finer + 0.002 < coarser:
        return (finer + coarser) / 2
    # The curve is ragged here, as on a tiny picture: try nearby steps, further off each time.
    return (finer + coarser) / 2 + (-1) ** len(points) * 0.002 * len(points)


def _pass(job: Job, plan: Plan, octave: float) -> tuple[Encoded, bool]:
    """The file at a step, and whether that step is beyond those that can be stored."""
    plan = plan.with_step(2**octave)
    gap = 2**octave / plan.step
    # What the stored step cannot express, lambda does.
    tradeoff = min(max(gap, 0.8), 1.25) ** 4
    return job.lossy(plan, tradeoff=tradeoff, palette=False), not 0.8 < gap < 1.25


def _mosaic(job: Job) -> Job | None:
    """A job for a tenth of the picture or less; None if the picture is too small to sample."""
    header = job.header
    count = min(header.frames * header.width * header.height // _PATCH**2 // _MOSAIC_SHARE, _MAX_PATCHES)
    if count < _MIN_PATCHES or min(header.width, header.height) < _PATCH:
        return None
    frames = scattered_patches(job.frames, _PATCH, count).reshape(1, -1, _PATCH, header.bands)
    bare = replace(header, width=_PATCH, height=frames.shape[1], frames=1, chunks={})
    return replace(job, frames=frames, header=bare, progress=None)


def _estimate(mosaic: Job, plan: Plan, goal: Goal, octave: float) -> tuple[float, float]:
    """The octave at which the mosaic meets the goal, and the slope there."""
    points: list[Point] = []
    for _ in range(4):
        points.append(Point(octave, goal.level(_pass(mosaic, plan, octave)[0])))
        slope = _slope(points, goal.slope)
        octave = _next_octave(points, goal, slope)
        if len(points) > 1 and abs(octave - points[-1].octave) < 0.25:
            break
    return octave, slope


def _search(job: Job, goal: Goal, step: float, for_mosaic: Callable[[Job], Goal]) -> list[Encoded]:
    """The files that came nearest to the goal from either side, or the one that met it."""
    octave, slope = math.log2(step), goal.slope
    plan = job.plan(step)
    if mosaic := _mosaic(job):
        octave, slope = _estimate(mosaic, plan, for_mosaic(mosaic), octave)
    planned = math.log2(step)
    points: list[Point] = []
    nearest: dict[bool, Encoded] = {}
    while len(points) < _MAX_PASSES:
        # A plan keeps only the planes that pay at its step.
        if abs(octave - planned) > 0.5:
            plan, planned = job.plan(2**octave), octave
        encoded, clamped = _pass(job, plan, octave)
        level = goal.level(encoded)
        if goal.low <= level <= goal.high:
            return [encoded]
        above = level > goal.high
        if above not in nearest or (level < goal.level(nearest[above])) == above:
            nearest[above] = encoded
        flat = 2**octave > 64 * type_maximum(job.frames)
        if (flat or (clamped and 2**octave > plan.with_step(2**octave).step)) if above else clamped and octave < 0:
            break
        points.append(Point(octave, level))
        octave = _next_octave(points, goal, _slope(points, slope))
    return list(nearest.values())


def _psnr(encoded: Encoded) -> float:
    return math.inf if encoded.psnr_db is None else encoded.psnr_db


def _size(encoded: Encoded) -> int:
    return len(encoded.data)


def _exact_may_win(job: Job, lossy: Encoded) -> bool:
    return _psnr(lossy) > 20 * math.log10(job.peak) - 10 * math.log10(_NEARLY_EXACT) or job.looks_drawn()


def reach_psnr(job: Job, psnr_db: float) -> Encoded:
    """The smallest file found with at least this PSNR. The exact file always has it."""
    job = replace(job, measured=True)
    # The margin covers another program's rounding of the same measure.
    goal = Goal(_psnr, psnr_db + 1e-9, psnr_db + PSNR_WINDOW_DB, 4.5)
    error = job.peak * 10 ** (-psnr_db / 20)
    if error < 0.1:
        return job.bounded(0)
    found = _search(job, goal, min(5 * error, 4 * type_maximum(job.frames)), lambda mosaic: goal)
    met = [encoded for encoded in found if _psnr(encoded) >= goal.low]
    if not met or _psnr(met[0]) > goal.high or _exact_may_win(job, met[0]):
        met.insert(0, job.bounded(0))
    return min(met, key=_size)


def _size_goal(budget: float, window: float) -> Goal:
    return Goal(lambda encoded: math.log2(_size(encoded)), math.log2(budget * (1 - window)), math.log2(budget), 0.9)


def fit_bytes(job: Job, budget: int) -> Encoded:
    """The best file found of at most `budget` bytes."""
    job, header = replace(job, measured=True), job.header
    exact = job.bounded(0) if budget > job.frames.nbytes / 2 or job.looks_drawn() else None
    if exact and _size(exact) <= budget:
        return exact
    window = SMALL_SIZE_WINDOW if budget < SMALL_BYTES else SIZE_WINDOW
    pixels = header.frames * header.width * header.height
    goal = _size_goal(min(max(budget, 1), 1 << 60), window)
    spare = max(budget - sum(map(len, header.chunks.values())), 1)

    def for_mosaic(mosaic: Job) -> Goal:
        return _size_goal(spare * mosaic.frames.size / job.frames.size, window)

    # At quality 50 a photograph takes about 0.6 bits a pixel.
    step = step_and_gains(job.colour, 50, job.nodata)[0] * min(max(0.6 * pixels / (8 * spare), 0.05), 20)
    found = _search(job, goal, step, for_mosaic)
    met = [encoded for encoded in found if _size(encoded) <= budget]
    if exact is None and (not met or goal.level(met[0]) < goal.low or _exact_may_win(job, met[0])):
        exact = job.bounded(0)
        if _size(exact) <= budget:
            return exact
    if met:
        return met[0]
    least = min(map(_size, [*found, *filter(None, [exact])]))
    raise TargetError(
        f"a file of {budget:,} bytes is out of reach: the smallest is {least} bytes ({8 * least / pixels:.4g} bpp)"
    )
