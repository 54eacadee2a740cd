"""The exact layer's net, which goes on learning as it codes: gradient descent in integers, a batch at a time.

It has two rectified layers. One input is constant, in place of biases. Activations are in Q10, weights in Q13 and
errors in Q12, all int16, so that a vector register holds twice as many as it would of int32.
"""

import cython

from pcacodec.kernels.arithmetic import clamp

BATCH = cython.declare(cython.const[cython.int], 64)
INPUTS = cython.declare(cython.const[cython.int], 52)
WIDE = cython.declare(cython.const[cython.int], 32)
NARROW = cython.declare(cython.const[cython.int], 32)
OUTPUTS = cython.declare(cython.const[cython.int], 8)
SECOND = cython.declare(cython.const[cython.int], 52 * 32)  # where each layer's weights start
THIRD = cython.declare(cython.const[cython.int], 52 * 32 + 32 * 32)
WEIGHTS = cython.declare(cython.const[cython.int], 52 * 32 + 32 * 32 + 32 * 8)
P = cython.declare(cython.int[32])
for _i, _v in enumerate([0, 1 << 16, 2, 1024, 512, 14, 1, 24000, 2, 256, 1024, 128]):
    P[_i] = _v


def tune(i, v):
    P[i] = v


Learner = cython.struct(
    fine=cython.int[2944],  # the weights in Q28, where small steps add up
    weights=cython.short[2944],
    inputs=cython.short[64][52],  # [input][sample]
    wide=cython.short[2048],  # from here on, one row for each sample of the batch
    narrow=cython.short[2048],
    outputs=cython.short[512],  # in Q8
    errors=cython.short[512],  # the way each output should have moved
)


@cython.cfunc
@cython.inline
@cython.nogil
def scaled(a: cython.short, b: cython.short) -> cython.short:
    """a * b / 2**15, rounded. Compilers know this spelling as one vector instruction."""
    return cython.cast(cython.short, ((cython.cast(cython.int, a) * b >> 14) + 1) >> 1)


@cython.cfunc
@cython.inline
@cython.nogil
def product(
    left: cython.p_short,
    down: cython.Py_ssize_t,
    across: cython.Py_ssize_t,
    right: cython.p_short,
    rows: cython.int,
    depth: cython.int,
    columns: cython.int,
    out: cython.p_short,
) -> cython.void:
    """out (rows, columns) = left @ right, four rows at a time. `left` has these strides. Sums wrap around."""
    sums = cython.declare(cython.short[32][4])
    for _ in range(rows >> 2):
        for j in range(columns):
            sums[0][j] = sums[1][j] = sums[2][j] = sums[3][j] = 0
        for i in range(depth):
            factors: cython.p_short = left + i * across
            entries: cython.p_short = right + i * columns
            for j in range(columns):
                sums[0][j] += scaled(factors[0], entries[j])
                sums[1][j] += scaled(factors[down], entries[j])
                sums[2][j] += scaled(factors[2 * down], entries[j])
                sums[3][j] += scaled(factors[3 * down], entries[j])
        for i in range(4):
            for j in range(columns):
                out[i * columns + j] = sums[i][j]
        left += 4 * down
        out += 4 * columns


@cython.cfunc
@cython.inline
@cython.nogil
def rectify(sums: cython.p_short, count: cython.int) -> cython.void:
    for i in range(count):
        sums[i] = clamp(sums[i], 0, 4095) * 4


@cython.cfunc
@cython.nogil
def evaluate(net: cython.pointer[Learner], first: cython.int, count: cython.int) -> cython.void:
    """The outputs for `count` samples of the batch."""
    wide: cython.p_short = net.wide + first * WIDE
    narrow: cython.p_short = net.narrow + first * NARROW
    product(net.inputs[0] + first, 1, BATCH, net.weights, count, INPUTS, WIDE, wide)
    rectify(wide, count * WIDE)
    product(wide, WIDE, 1, net.weights + SECOND, count, WIDE, NARROW, narrow)
    rectify(narrow, count * NARROW)
    product(narrow, NARROW, 1, net.weights + THIRD, count, NARROW, OUTPUTS, net.outputs + first * OUTPUTS)


@cython.cfunc
@cython.inline
@cython.nogil
def backward(
    errors: cython.p_short,
    weights: cython.p_short,
    rows: cython.int,
    columns: cython.int,
    inputs: cython.p_short,
    earlier: cython.p_short,
) -> cython.void:
    """Carries a batch's errors from a layer's outputs back to its rectified inputs."""
    transposed = cython.declare(cython.short[1024])
    for i in range(rows):
        for j in range(columns):
            transposed[j * rows + i] = weights[i * columns + j]
    product(errors, columns, 1, transposed, BATCH, columns, rows, earlier)
    for i in range(BATCH * rows):
        error: cython.short = clamp(earlier[i], -4095, 4095) * 4
        earlier[i] = error if inputs[i] else 0


@cython.cfunc
@cython.nogil
def learn(net: cython.pointer[Learner], rate: cython.int) -> cython.void:
    """One step along the gradient of a full batch, at rate / 2**21 a sample. The rate is below 2**15."""
    narrow_errors = cython.declare(cython.short[2048])
    wide_errors = cython.declare(cython.short[2048])
    gradient = cython.declare(cython.short[2944])
    backward(net.errors, net.weights + THIRD, NARROW, OUTPUTS, net.narrow, narrow_errors)
    backward(narrow_errors, net.weights + SECOND, WIDE, NARROW, net.wide, wide_errors)
    product(net.inputs[0], BATCH, 1, wide_errors, INPUTS, BATCH, WIDE, gradient)
    product(net.wide, 1, WIDE, narrow_errors, WIDE, BATCH, NARROW, gradient + SECOND)
    product(net.narrow, 1, NARROW, net.errors, NARROW, BATCH, OUTPUTS, gradient + THIRD)
    limit: cython.short = P[3]
    for i in range(WEIGHTS):
        net.fine[i] = clamp(net.fine[i] + clamp(gradient[i], -limit, limit) * rate, -32767 * 32768, 32767 * 32768)
        net.weights[i] = net.fine[i] >> 15


@cython.cfunc
@cython.nogil
def load_weights(net: cython.pointer[Learner], weights: cython.p_short) -> cython.void:
    for i in range(WEIGHTS):
        net.weights[i] = weights[i]
        net.fine[i] = weights[i] * 32768 + 16384
