"""`tune="visual"`: a finer step where the picture is smooth, and a coarser one where texture hides the error."""

import numpy as np

REGION = 32
_CELL = 8
STRENGTH, PIVOT, FLOOR = 0.25, 0.5, 0.1


def coarseness(samples: np.ndarray, luminance: np.ndarray, step: float) -> np.ndarray:
    """For each region, the int8 log2 of its step over the picture's, in quarter octaves."""
    height, width, _ = samples.shape
    plane = np.pad(samples @ (luminance / np.float32(step)), ((0, -height % REGION), (0, -width % REGION)), "symmetric")
    cells = plane.reshape(-1, _CELL, plane.shape[1] // _CELL, _CELL)
    activity = np.log2(cells.var(axis=(1, 3)) + FLOOR**2) / 2
    across = REGION // _CELL
    regions = activity.reshape(-1, across, activity.shape[1] // across, across).mean(axis=(1, 3))
    return np.rint(4 * STRENGTH * (regions - np.log2(PIVOT))).clip(-8, 7).astype(np.int8)
