"""From a tile's choice and levels to its samples: base + separable(predictor @ border + basis @ levels).

The doubles here hold exact integers, all below 2**53, so every machine computes the same samples.
"""

import cython
from cython.cimports.libc.math import floor
from cython.cimports.libc.string import memset

from pcacodec.kernels.canvas import PLANE_LIMIT, Canvas, Tile, log2_of
from pcacodec.kernels.context import shrink
from pcacodec.kernels.levels import next_state
from pcacodec.kernels.matrices import multiply
from pcacodec.kernels.shapes import SPAN, Mixture, Position, Shape

COEFFICIENT_LIMIT = cython.declare(cython.const[cython.double], 4294967296.0)


@cython.cfunc
@cython.inline
@cython.nogil
def from_q14(value: cython.double) -> cython.double:
    return floor(value * (1.0 / 16384) + 0.5)


@cython.cfunc
@cython.inline
@cython.nogil
def is_copy(tile: cython.pointer[Tile]) -> cython.bint:
    return tile.choice.dx != 0 or tile.choice.dy != 0


@cython.cfunc
@cython.inline
@cython.nogil
def can_copy(canvas: Canvas, tile: cython.pointer[Tile], dx: cython.int, dy: cython.int) -> cython.bint:
    """Everything above and left of a decoded sample is decoded, so one corner settles it."""
    x, y = tile.x + dx, tile.y + dy
    return x >= 0 and y >= 0 and canvas.is_decoded(x + tile.width - 1, y + tile.height - 1)


@cython.cfunc
@cython.inline
@cython.nogil
def is_transposed(tile: cython.pointer[Tile], kind: cython.int) -> cython.bint:
    return tile.height > tile.width or kind >= tile.shape.stored


@cython.cfunc
@cython.inline
@cython.nogil
def stored_class(shape: cython.pointer[Shape], kind: cython.int) -> cython.int:
    return kind - shape.stored if kind >= shape.stored else kind


@cython.cfunc
@cython.inline
@cython.nogil
def sloped(slope: cython.int, deviation: cython.int) -> cython.int:
    """slope * deviation / 64, rounded, without leaving int32."""
    return slope * (deviation >> 6) + ((slope * (deviation & 63) + 32) >> 6)


@cython.cfunc
@cython.nogil
def fill_base(canvas: Canvas, tile: cython.pointer[Tile], base: cython.p_int) -> cython.void:
    """What a tile is coded relative to: a copy, or its border's mean plus a slope times the first plane."""
    width, mean, slope, guide_mean = tile.width, tile.mean, tile.choice.slope, tile.guide_mean
    source: cython.p_int
    if is_copy(tile) and can_copy(canvas, tile, tile.choice.dx, tile.choice.dy):
        for y in range(tile.height):
            source = canvas.plane + (tile.y + tile.choice.dy + y) * canvas.stride + tile.x + tile.choice.dx
            for x in range(width):
                base[y * width + x] = source[x]
    elif slope:
        for y in range(tile.height):
            source = canvas.plane_at(0) + (tile.y + y) * canvas.stride + tile.x
            for x in range(width):
                base[y * width + x] = mean + sloped(slope, source[x] - guide_mean)
    else:
        for x in range(width * tile.height):
            base[x] = mean


@cython.cfunc
@cython.nogil
def fill_operand(tile: cython.pointer[Tile]) -> cython.void:
    """The border less its base, small enough for the predictors. A copy has none."""
    count, slope = tile.shape.border, tile.choice.slope
    operand: cython.p_int = tile.operand[0]
    for i in range(count):
        operand[i] = tile.border[i]
    if is_copy(tile):
        memset(operand, 0, 4 * count)
    elif slope:
        for i in range(count):
            operand[i] -= sloped(slope, tile.guide_border[i])
    tile.operand_shift = shrink(operand, count)
    if tile.width == tile.height:
        swapped: cython.p_int = tile.operand[1]
        half: cython.int = count // 2 - 2
        for i in range(half):
            swapped[i], swapped[half + i] = operand[half + i], operand[i]
        swapped[count - 4], swapped[count - 1] = operand[count - 4], operand[count - 1]
        swapped[count - 3], swapped[count - 2] = operand[count - 2], operand[count - 3]


@cython.cfunc
@cython.inline
@cython.nogil
def predict(tile: cython.pointer[Tile], kind: cython.int, prediction: cython.p_int) -> cython.void:
    """A class's prediction of the low coefficients, still to be shifted left by the tile's `operand_shift`."""
    shape: cython.pointer[Shape] = tile.shape
    predictor: cython.p_short = shape.predictors + stored_class(shape, kind) * shape.border * shape.low
    operand: cython.p_int = tile.operand[kind >= shape.stored]
    multiply(operand, predictor, 1, shape.border, shape.low, prediction)
    for i in range(shape.low):
        prediction[i] = (prediction[i] + 512) >> 10


@cython.cfunc
@cython.inline
@cython.nogil
def spread_rows(
    values: cython.p_double,
    places: cython.p_short,
    count: cython.int,
    inverse: cython.p_double,
    width: cython.int,
    rows: cython.p_double,
) -> cython.int:
    """The horizontal inverse transform of sparse coefficients. Returns how many rows are in use."""
    used: cython.int = 0
    for i in range(count):
        used = max(used, places[i] // SPAN + 1)
    memset(rows, 0, 8 * used * width)
    wave = cython.declare(cython.double[64])
    for i in range(count):
        row: cython.p_double = rows + (places[i] >> 5) * width
        for x in range(width):
            wave[x] = values[i] * inverse[(places[i] & 31) * width + x]
        for x in range(width):
            row[x] += wave[x]
    for x in range(used * width):
        rows[x] = from_q14(rows[x])
    return used


@cython.cfunc
@cython.inline
@cython.nogil
def paint(
    mixture: Mixture,
    canvas: Canvas,
    tile: cython.pointer[Tile],
    values: cython.p_double,
    places: cython.p_short,
    count: cython.int,
    width: cython.int,
) -> cython.void:
    """Adds the inverse transform to the base. Each caller passes a constant `width`, which unrolls the loops."""
    rows = cython.declare(cython.double[2048])
    sums = cython.declare(cython.double[64])
    base = cython.declare(cython.int[4096])
    used = spread_rows(values, places, count, mixture.separables[log2_of(width) - 2].inverse, width, rows)
    fill_base(canvas, tile, base)
    vertical: cython.p_double = mixture.separables[log2_of(tile.height) - 2].inverse
    height, limit = tile.height, cython.cast(cython.double, 1 << 30)
    for y in range(height):
        for x in range(width):
            sums[x] = 0
        for v in range(used):
            for x in range(width):
                sums[x] += vertical[v * height + y] * rows[v * width + x]
        out: cython.p_int = canvas.plane + (tile.y + y) * canvas.stride + tile.x
        for x in range(width):
            sample = base[y * width + x] + cython.cast(cython.int, min(max(from_q14(sums[x]), -limit), limit))
            out[x] = min(max(sample, -PLANE_LIMIT), PLANE_LIMIT)


@cython.cfunc
@cython.nogil
def synthesise(
    mixture: Mixture, canvas: Canvas, tile: cython.pointer[Tile], levels: cython.p_int, trellis: cython.bint
) -> cython.void:
    """Writes a tile whose operand is filled into the plane."""
    shape: cython.pointer[Shape] = tile.shape
    low, stored = shape.low, stored_class(shape, tile.choice.kind)
    scan: cython.p_short = shape.scan + is_transposed(tile, tile.choice.kind) * shape.count
    positions: cython.pointer[Position] = shape.positions + stored * shape.count
    # The low coefficients, then the others that are not zero.
    values = cython.declare(cython.double[1152])
    places = cython.declare(cython.short[1152])
    for j in range(low):
        values[j], places[j] = 0, scan[j]
    count: cython.int = low
    state: cython.int = 0
    for i in range(tile.choice.length):
        level: cython.int = levels[i]
        if level:
            halves: cython.int = 2 * level - (state & 1) * (1 if level > 0 else -1)
            value: cython.double = halves * (tile.step >> 1)
            coefficient: cython.int = positions[i].coefficient
            if coefficient < low:
                component: cython.p_short = shape.bases + (stored * low + coefficient) * low
                for j in range(low):
                    values[j] += value * component[j]
            else:
                values[count], places[count] = value, scan[coefficient]
                count += 1
        if trellis:
            state = next_state(state, level)

    prediction = cython.declare(cython.int[128])
    predict(tile, tile.choice.kind, prediction)
    scale: cython.double = 1 << tile.operand_shift
    for j in range(low):
        values[j] = min(max(from_q14(values[j]) + scale * prediction[j], -COEFFICIENT_LIMIT), COEFFICIENT_LIMIT)
    if tile.width == 4:
        paint(mixture, canvas, tile, values, places, count, 4)
    elif tile.width == 8:
        paint(mixture, canvas, tile, values, places, count, 8)
    elif tile.width == 16:
        paint(mixture, canvas, tile, values, places, count, 16)
    elif tile.width == 32:
        paint(mixture, canvas, tile, values, places, count, 32)
    else:
        paint(mixture, canvas, tile, values, places, count, 64)
