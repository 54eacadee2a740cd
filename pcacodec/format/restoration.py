"""How a restoration net is stored: int16 layers NAME/0, NAME/1, ..., each (inputs, outputs), and NAME/shifts."""

from typing import NamedTuple

import numpy as np

from pcacodec.format.codebook import Codebook, aligned_copy
from pcacodec.format.mixture import require
from pcacodec.format.net import LANES, MAX_WIDTH, check_sums

NAMES = ("mixture/restoration/small", "mixture/restoration/large")
REACHES = (2, 4)  # of the patch beyond a cell, in the first plane
CELL_FEATURES = 24
CORRECTIONS = 48  # for a cell: 4 x 4 in each of three planes
MAX_COLUMN_SUM = 8191  # times an input of at most 2047, this is exact in float32
MAX_SHIFT = 14
_MAX_DEPTH = 6


class RestorationLayers(NamedTuple):
    reach: int
    layers: list[np.ndarray]  #: float32 (strips, inputs, LANES)
    shifts: list[int]


def patch_size(reach: int) -> int:
    """For each plane, the samples around a cell and the means of eight neighbours."""
    return (4 + 2 * reach) ** 2 + 8 + 2 * (6**2 + 8)


def read_layers(codebook: Codebook, large: bool) -> tuple[list[np.ndarray], list[int]]:
    """The checked filters, gate layers (each with its bias last) and output layer, and the shift of each."""
    name = NAMES[large]
    shifts = codebook.array(f"{name}/shifts", np.uint8, (None,))
    require(3 <= len(shifts) <= _MAX_DEPTH and shifts.max() <= MAX_SHIFT, name)
    layers = [codebook.array(f"{name}/{i}", np.int16, (None, None)) for i in range(len(shifts))]
    filters, *hidden, gates, outputs = widths = [layer.shape[1] for layer in layers]
    inputs = [patch_size(REACHES[large]), filters + CELL_FEATURES + 1, *(width + 1 for width in hidden), filters]
    require([len(layer) for layer in layers] == inputs and gates == filters and outputs == CORRECTIONS, name)
    require(all(width % LANES == 0 and 0 < width <= MAX_WIDTH for width in widths), name)
    for layer in layers:
        check_sums(name, layer, MAX_COLUMN_SUM)
    return layers, shifts.tolist()


def read_restoration(codebook: Codebook, large: bool) -> RestorationLayers:
    layers, shifts = read_layers(codebook, large)
    strips = [layer.astype(np.float32).reshape(len(layer), -1, LANES).transpose(1, 0, 2) for layer in layers]
    return RestorationLayers(REACHES[large], [aligned_copy(layer) for layer in strips], shifts)
