"""The restoration net, which corrects the first three planes one 4x4 cell at a time.

A bank of linear filters reads the patch around a cell, and its clipped responses are gated by a small net that sees
their sizes and how the cell was coded. The gated responses map to the correction. Floats here hold exact integers:
inputs are within 2047, and `format/mixture.py` has checked that no column of weights adds up to more than 8191.
"""

from typing import Any

import cython
from cython.cimports.libc.math import floorf
from cython.cimports.libc.string import memset
from numpy import empty

from pcacodec.kernels.arithmetic import clamp
from pcacodec.kernels.buffers import start_of
from pcacodec.kernels.canvas import Canvas, Cell, step_of
from pcacodec.kernels.context import density_feature
from pcacodec.kernels.journal import PATCHES, Journal
from pcacodec.kernels.net import UNIT
from pcacodec.kernels.range_coder import CERTAIN, RangeCoder

INPUT_LIMIT = cython.declare(cython.const[cython.int], 2047)
ROW = cython.declare(cython.const[cython.int], 320)  # room for the widest layer's inputs
BATCH = cython.declare(cython.const[cython.int], 12)  # cells that share one pass over the weights
CELL_FEATURES = cython.declare(cython.const[cython.int], 24)

Layer = cython.struct(weights=cython.p_float, inputs=cython.int, outputs=cython.int, scale=cython.float)


@cython.final
@cython.cclass
class RestorationNet:
    arrays: object
    reach: cython.int  # of the patch beyond the cell in the first plane; it is 1 in the others
    depth: cython.int
    layers: Layer[6]  # the filters, the gate's layers, the output

    def __init__(self, source: Any) -> None:
        self.arrays, self.reach, self.depth = source, source.reach, len(source.layers)
        for i, weights in enumerate(source.layers):
            start = cython.cast(cython.p_float, start_of(weights))
            self.layers[i] = Layer(start, weights.shape[1], 16 * weights.shape[0], 0.5 ** source.shifts[i])


@cython.cfunc
@cython.nogil
def run_layer(
    layer: cython.pointer[Layer],
    inputs: cython.p_float,
    cells: cython.int,
    low: cython.float,
    high: cython.float,
    outputs: cython.p_float,
) -> cython.void:
    """Weights are laid out in strips of 16 outputs. Six cells at a time fill the vector registers with sums."""
    sums = cython.declare(cython.float[16][6])
    scale, depth = layer.scale, layer.inputs
    strip: cython.int
    first: cython.int
    for strip in range(0, layer.outputs, 16):
        for first in range(0, cells, 6):
            weights: cython.p_float = layer.weights + strip * depth
            rows: cython.p_float = inputs + first * ROW
            for cell in range(6):
                for j in range(16):
                    sums[cell][j] = 0
            for i in range(depth):
                for j in range(16):
                    sums[0][j] += rows[i] * weights[j]
                    sums[1][j] += rows[ROW + i] * weights[j]
                    sums[2][j] += rows[2 * ROW + i] * weights[j]
                    sums[3][j] += rows[3 * ROW + i] * weights[j]
                    sums[4][j] += rows[4 * ROW + i] * weights[j]
                    sums[5][j] += rows[5 * ROW + i] * weights[j]
                weights += 16
            for cell in range(6):
                out: cython.p_float = outputs + (first + cell) * ROW + strip
                for j in range(16):
                    out[j] = min(max(floorf(sums[cell][j] * scale + cython.cast(cython.float, 0.5)), low), high)


@cython.cfunc
@cython.inline
@cython.nogil
def copy_patch(corner: cython.p_int, stride: cython.Py_ssize_t, side: cython.int, out: cython.p_int) -> cython.void:
    for y in range(side):
        for x in range(side):
            out[y * side + x] = corner[y * stride + x]


@cython.final
@cython.cclass
class Restoration:
    net: RestorationNet
    canvas: Canvas
    trellis: cython.bint
    planes: cython.int
    memory: tuple
    means: cython.p_int  # of each cell and of a ring around them: (planes, rows + 2, columns + 2)
    corrections: cython.p_short  # (planes, 4 * rows, 4 * columns) in Q8 steps
    strengths: cython.int[3]  # in quarters

    def __init__(self, net: RestorationNet, canvas: Canvas, trellis: cython.bint) -> None:
        self.net, self.canvas, self.trellis, self.planes = net, canvas, trellis, min(canvas.count, 3)
        cells = self.planes * (canvas.rows + 2) * (canvas.columns + 2)
        self.memory = empty(cells, "i4"), empty(16 * cells, "i2")
        self.means = cython.cast(cython.p_int, start_of(self.memory[0]))
        self.corrections = cython.cast(cython.p_short, start_of(self.memory[1]))

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def correction_row(self, plane: cython.int, y: cython.int) -> cython.p_short:
        return self.corrections + (cython.cast(cython.Py_ssize_t, plane) * 4 * self.canvas.rows + y) * 4 * self.canvas.columns

    @cython.cfunc
    @cython.nogil
    def find_means(self) -> cython.void:
        stride, columns = self.canvas.stride, self.canvas.columns + 2
        means: cython.p_int = self.means
        for plane in range(self.planes):
            for row in range(-1, self.canvas.rows + 1):
                line: cython.p_int = self.canvas.plane_at(plane) + 4 * row * stride - 4
                for column in range(columns):
                    total: cython.int = 8
                    for y in range(4):
                        for x in range(4):
                            total += line[y * stride + 4 * column + x]
                    means[column] = total >> 4
                means += columns

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def read_patch(self, column: cython.int, row: cython.int, out: cython.p_float) -> cython.void:
        """For each plane, the samples around a cell and the means of its 8 neighbours, less its own mean."""
        values = cython.declare(cython.int[160])
        stride, columns = self.canvas.stride, self.canvas.columns + 2
        gain: cython.int = step_of(-64 * self.canvas.region(4 * column, 4 * row)[0])
        for plane in range(3):
            reach: cython.int = 1 if plane else self.net.reach
            area: cython.int = (4 + 2 * reach) * (4 + 2 * reach)
            if plane >= self.planes:
                memset(out, 0, 4 * (area + 8))
            else:
                corner: cython.p_int = self.canvas.plane_at(plane) + (4 * row - reach) * stride + 4 * column - reach
                if reach == 1:
                    copy_patch(corner, stride, 6, values)
                elif reach == 2:
                    copy_patch(corner, stride, 8, values)
                else:
                    copy_patch(corner, stride, 12, values)
                means: cython.p_int = self.means + (plane * (self.canvas.rows + 2) + row) * columns + column
                for i in range(3):
                    values[area + i], values[area + 5 + i] = means[i], means[2 * columns + i]
                values[area + 3], values[area + 4] = means[columns], means[columns + 2]
                mean: cython.int = means[columns + 1]
                for i in range(area + 8):
                    out[i] = clamp(clamp(values[i] - mean, -8191, 8191) * gain >> 6, -INPUT_LIMIT, INPUT_LIMIT)
            out += area + 8

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def describe_cell(self, column: cython.int, row: cython.int, out: cython.p_float) -> cython.void:
        """For each plane, the density and sides of the cell's tile and which of its edges the cell is on."""
        memset(out, 0, 4 * CELL_FEATURES)
        for plane in range(self.planes):
            cell: cython.pointer[Cell] = self.canvas.cells_at(plane) + row * self.canvas.cell_stride + column
            across, down = (1 << (cell.width - 2)) - 1, (1 << (cell.height - 2)) - 1
            features: cython.p_float = out + 7 * plane
            features[0] = density_feature(cell.density) >> 1
            features[1], features[2] = (cell.width - 4) * (UNIT // 2), (cell.height - 4) * (UNIT // 2)
            features[3], features[4] = UNIT * (column & across == 0), UNIT * (column & across == across)
            features[5], features[6] = UNIT * (row & down == 0), UNIT * (row & down == down)
            if plane == 0:
                out[21] = UNIT * (cell.dx != 0 or cell.dy != 0)
        out[22], out[23] = UNIT * (self.planes > 1), UNIT * self.trellis

    @cython.cfunc
    @cython.nogil
    def correct_cells(self, first: cython.int, row: cython.int, cells: cython.int) -> cython.void:
        responses = cython.declare(cython.float[3840])
        buffers = cython.declare(cython.float[3840][2])
        layers: cython.pointer[Layer] = self.net.layers
        filters, last = layers[0].outputs, self.net.depth - 1
        padded: cython.int = (cells + 5) // 6 * 6
        for cell in range(padded):
            self.read_patch(first + min(cell, cells - 1), row, cython.address(buffers[0][cell * ROW]))
        run_layer(layers, buffers[0], padded, -UNIT, UNIT, responses)
        for cell in range(padded):
            for j in range(filters):
                buffers[1][cell * ROW + j] = abs(responses[cell * ROW + j])
            self.describe_cell(first + min(cell, cells - 1), row, cython.address(buffers[1][cell * ROW + filters]))
        for i in range(1, last):
            for cell in range(padded):
                buffers[i & 1][cell * ROW + layers[i].inputs - 1] = UNIT  # for the bias
            run_layer(layers + i, buffers[i & 1], padded, 0, INPUT_LIMIT, buffers[~i & 1])
        gated: cython.p_float = buffers[last & 1]
        for cell in range(padded):
            for j in range(filters):
                product: cython.float = gated[cell * ROW + j] * responses[cell * ROW + j]
                gated[cell * ROW + j] = floorf(product * cython.cast(cython.float, 1 / 256.0) + cython.cast(cython.float, 0.5))
        run_layer(layers + last, gated, padded, -INPUT_LIMIT, INPUT_LIMIT, responses)
        for plane in range(self.planes):
            for y in range(4):
                out: cython.p_short = self.correction_row(plane, 4 * row + y) + 4 * first
                for cell in range(cells):
                    for x in range(4):
                        out[4 * cell + x] = cython.cast(cython.int, responses[cell * ROW + 16 * plane + 4 * y + x])

    @cython.cfunc
    @cython.nogil
    def correct(self) -> cython.void:
        """Runs the net on every cell."""
        self.find_means()
        first: cython.int
        for row in range(self.canvas.rows):
            for first in range(0, self.canvas.columns, 12):
                self.correct_cells(first, row, min(BATCH, self.canvas.columns - first))

    @cython.cfunc
    @cython.nogil
    def fit_strengths(self, source: Canvas) -> cython.void:
        """The encoder's least-squares strength for each plane's corrections."""
        x: cython.int
        for plane in range(self.planes):
            product: cython.double = 0
            square: cython.double = 1
            for y in range(self.canvas.height):
                wanted: cython.p_int = source.plane_at(plane) + y * source.stride
                decoded: cython.p_int = self.canvas.plane_at(plane) + y * source.stride
                corrections: cython.p_short = self.correction_row(plane, y)
                for x in range(0, self.canvas.width, 32):
                    gain: cython.float = 256.0 / step_of(64 * self.canvas.region(x, y)[0])
                    for i in range(x, min(x + 32, self.canvas.width)):
                        product += gain * (wanted[i] - decoded[i]) * corrections[i]
                        square += corrections[i] * corrections[i]
            self.strengths[plane] = cython.cast(cython.int, min(max(4 * product / square + 0.5, 0), 7))

    @cython.cfunc
    @cython.nogil
    def code_strengths(self, coder: RangeCoder) -> cython.bint:
        """Returns whether any is above zero."""
        total: cython.int = 0
        for plane in range(self.planes):
            strength: cython.int = self.strengths[plane]
            self.strengths[plane] = 4 if coder.flag(CERTAIN // 2, strength == 4) else coder.bits(3, strength)
            total += self.strengths[plane]
        return total > 0

    @cython.cfunc
    @cython.nogil
    def apply(self) -> cython.void:
        x: cython.int
        for plane in range(self.planes):
            for y in range(self.canvas.height if self.strengths[plane] else 0):
                samples: cython.p_int = self.canvas.plane_at(plane) + y * self.canvas.stride
                corrections: cython.p_short = self.correction_row(plane, y)
                for x in range(0, self.canvas.width, 32):
                    gain: cython.int = self.strengths[plane] * step_of(64 * self.canvas.region(x, y)[0])
                    for i in range(min(32, self.canvas.width - x)):
                        samples[x + i] += (corrections[x + i] * gain + 512) >> 10

    @cython.cfunc
    @cython.nogil
    def record(self, source: Canvas, journal: Journal) -> cython.void:
        """Writes each cell's inputs, and the corrections that it needs, for the trainer."""
        inputs = cython.declare(cython.float[320])
        count: cython.int = self.net.layers[0].inputs
        self.find_means()
        for row in range(self.canvas.height // 4):
            for column in range(self.canvas.width // 4):
                if not journal.wants(PATCHES):
                    return
                self.read_patch(column, row, inputs)
                self.describe_cell(column, row, cython.address(inputs[count]))
                for i in range(count + CELL_FEATURES):
                    journal.note(PATCHES, cython.cast(cython.int, inputs[i]))
                for i in range(48):
                    place = (4 * row + (i >> 2 & 3)) * source.stride + 4 * column + (i & 3)
                    error: cython.int = 0
                    if i >> 4 < self.planes:
                        error = source.plane_at(i >> 4)[place] - self.canvas.plane_at(i >> 4)[place]
                    journal.note(PATCHES, 4 * clamp(error, -511, 511))
