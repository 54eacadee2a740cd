"""How a dense net is stored: arrays NAME/0, NAME/1, ... of int16 weights in Q10, each (inputs + 1, outputs)."""

import numpy as np

from pcacodec.errors import CodebookError
from pcacodec.format.codebook import Codebook

WEIGHT_UNIT = 1024
ACTIVATION_UNIT = 256
LANES = 16  # layer widths are multiples of this
MAX_DEPTH = 4
MAX_WIDTH = 256
MAX_COLUMN_SUM = (1 << 19) - 1  # times an input of at most 4095, this stays within int32


def lanes(count: int) -> int:
    """The narrowest layer that holds `count` outputs."""
    return -(-count // LANES) * LANES


def check_sums(name: str, matrices: np.ndarray, limit: int = MAX_COLUMN_SUM) -> None:
    """Refuses weights whose products could overflow."""
    # Read as unsigned, abs(-32768) is right too.
    if np.abs(matrices).view(np.uint16).sum(axis=-2, dtype=np.uint32).max(initial=0) > limit:
        raise CodebookError(f"the codebook's {name!a} has weights that are too large")


def read_net(codebook: Codebook, name: str, inputs: int, outputs: int) -> list[np.ndarray]:
    """The checked layers of a net, ready for the kernels."""
    layers: list[np.ndarray] = []
    while not layers or f"{name}/{len(layers)}" in codebook.arrays:
        layer = codebook.array(f"{name}/{len(layers)}", np.int16, (inputs + 1, None))
        inputs = layer.shape[1]
        if inputs % LANES or not 0 < inputs <= MAX_WIDTH or len(layers) == MAX_DEPTH:
            raise CodebookError(f"the codebook's {name!a} is too wide or too deep")
        check_sums(name, layer)
        layers.append(layer)
    if inputs != lanes(outputs):
        raise CodebookError(f"the codebook's {name!a} has the wrong number of outputs")
    return layers


def round_weights(matrices: np.ndarray, unit: int = WEIGHT_UNIT, limit: int = MAX_COLUMN_SUM) -> np.ndarray:
    """Float weights as int16, with any column that `check_sums` would refuse scaled down."""
    scaled = np.clip(matrices * unit, -32767, 32767)
    room = limit - scaled.shape[-2]
    return np.rint(scaled * (room / np.maximum(np.abs(scaled).sum(axis=-2, keepdims=True), room))).astype(np.int16)


def write_net(name: str, layers: list[np.ndarray]) -> dict[str, np.ndarray]:
    """The arrays for float layers. The last layer is padded to whole lanes."""
    padded = [np.pad(layer, ((0, 0), (0, -layer.shape[1] % LANES))) for layer in layers]
    return {f"{name}/{i}": round_weights(layer) for i, layer in enumerate(padded)}
