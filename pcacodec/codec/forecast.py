"""Foretells the lossy layer's error and size at every step, at a small part of the cost of one encode.

A sample of the picture goes through a band PCA and a fixed DCT. What a coefficient adds to the error and to the size
then depends only on its magnitude in steps, so one histogram of magnitudes gives both curves.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

PATCH = 16
SAMPLES = 1 << 18

_ROUNDING_ERROR = 1 / 12  # of decoded samples to whole numbers
_BINS = 8  # to an octave
#: log2 of the steps, and of the magnitudes, that a forecast covers.
OCTAVES = np.arange(-8 * _BINS, 26 * _BINS) / _BINS


class Forecast(NamedTuple):
    """Means for one sample, at each of OCTAVES."""

    squared_error: np.ndarray
    bits: np.ndarray


@cache
def _dct(size: int) -> np.ndarray:
    rows = np.cos(np.outer(np.arange(size), np.arange(size) + 0.5) * np.pi / size)
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


@cache
def _costs() -> tuple[np.ndarray, np.ndarray]:
    """A coefficient's squared error in steps, and its bits, by falling magnitude in steps.

    The constants are fitted to the built-in codebook at the default effort, on photographs and scientific data.
    """
    magnitude = 2.0 ** (np.arange(len(OCTAVES) - 1, -len(OCTAVES), -1) / _BINS)
    return 1.86 * magnitude**2 / np.hypot(1, (magnitude / 0.23) ** 2), 0.31 * np.log2(1 + (magnitude / 0.315) ** 4)


def histogram(patches: np.ndarray) -> np.ndarray:
    """The share of the coefficients of (patches, height, width, bands) whose magnitude is at each of OCTAVES."""
    _, height, width, bands = patches.shape
    planes = patches.reshape(-1, bands).T.astype(np.float32, order="C")
    planes -= planes.mean(axis=1, keepdims=True)
    if bands > 1:
        planes = np.linalg.eigh(planes @ planes.T)[1].T @ planes
    coefficients = _dct(height) @ (planes.reshape(-1, width) @ _dct(width).T).reshape(-1, height, width)
    octaves = np.log2(np.abs(coefficients).ravel().clip(2 ** OCTAVES[0].item(), 2 ** OCTAVES[-1].item()))
    bins = ((octaves - OCTAVES[0].item()) * _BINS + 0.5).astype(np.intp)
    return np.bincount(bins, minlength=len(OCTAVES)) / len(bins)


def forecast(patches: np.ndarray) -> Forecast:
    shares = histogram(patches)
    error, bits = (np.convolve(cost, shares, "valid") for cost in _costs())
    return Forecast(error * 4**OCTAVES + _ROUNDING_ERROR, bits)
