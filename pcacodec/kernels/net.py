"""Small dense nets in integers. `format/net.py` checks the weights."""

import cython

from pcacodec.kernels.arithmetic import clamp
from pcacodec.kernels.buffers import start_of
from pcacodec.kernels.matrices import multiply

UNIT = cython.declare(cython.const[cython.int], 256)  # activations are in Q8, and weights in Q10
ACTIVATION_LIMIT = cython.declare(cython.const[cython.int], 4095)

Net = cython.struct(
    depth=cython.int,
    even=cython.bint,  # the first layer rectifies by absolute value, so that the net can ignore its inputs' sign
    widths=cython.int[5],
    layers=cython.p_short[4],  # each (inputs + 1, outputs), with the bias last
)


@cython.cfunc
def bind_net(net: cython.pointer[Net], layers: list, even: cython.bint) -> cython.void:
    net.depth, net.even = len(layers), even
    for i, layer in enumerate(layers):
        net.widths[i], net.widths[i + 1] = layer.shape[0] - 1, layer.shape[1]
        net.layers[i] = cython.cast(cython.p_short, start_of(layer))


@cython.cfunc
@cython.nogil
def run_net(net: cython.pointer[Net], inputs: cython.p_int, outputs: cython.p_int) -> cython.void:
    """Inputs are within ACTIVATION_LIMIT. `outputs` has room for the widest layer, and may be `inputs`."""
    sums = cython.declare(cython.int[256])
    products: cython.p_int = sums
    for layer in range(net.depth):
        rows: cython.int = net.widths[layer]
        columns: cython.int = net.widths[layer + 1]
        bias: cython.p_short = net.layers[layer] + rows * columns
        multiply(outputs if layer else inputs, net.layers[layer], 1, rows, columns, products)
        fold: cython.bint = net.even and layer == 0
        lowest: cython.int = -ACTIVATION_LIMIT if layer == net.depth - 1 else 0
        block: cython.int
        for block in range(0, columns, 16):
            for j in range(16):
                value: cython.int = (sums[block + j] + bias[block + j] * UNIT + 512) >> 10
                outputs[block + j] = clamp(abs(value) if fold else value, lowest, ACTIVATION_LIMIT)
