"""Matrix products, written so that the C compiler keeps a strip of sums in vector registers.

Integer products stay in 16 bits throughout: each term is rounded to a * b / 2**15, and sums wrap around. That is one
instruction for many terms on most processors, and no input can make it overflow.
"""

import cython

Number = cython.fused_type(cython.short, cython.float)


@cython.cfunc
@cython.inline
@cython.nogil
def times(a: Number, b: Number) -> Number:
    if Number is cython.short:
        return ((a * b >> 14) + 1) >> 1
    else:
        return a * b


@cython.cfunc
@cython.inline
@cython.nogil
def multiply_block(
    left: cython.pointer[Number],
    left_stride: cython.int,
    right: cython.pointer[Number],
    depth: cython.int,
    columns: cython.int,
    paired: cython.bint,
    strip: cython.int,
    out: cython.pointer[Number],
) -> cython.void:
    """`strip` columns of one row of a product, or of a pair of rows. Both are constants, which unrolls the loops."""
    # Cython has no arrays of a fused type.
    shorts = cython.declare(cython.short[192])
    floats = cython.declare(cython.float[192])
    sums: cython.pointer[Number]
    if Number is cython.short:
        sums = shorts
    else:
        sums = floats
    for j in range(strip):
        sums[j] = sums[96 + j] = 0
    for i in range(depth):
        for j in range(strip):
            sums[j] += times(left[i], right[j])
            if paired:
                sums[96 + j] += times(left[left_stride + i], right[j])
        right += columns
    for j in range(strip):
        out[j] = sums[j]
    for j in range(strip if paired else 0):
        out[columns + j] = sums[96 + j]


@cython.cfunc
@cython.inline
@cython.nogil
def multiply_pairs(
    left: cython.pointer[Number],
    left_stride: cython.int,
    right: cython.pointer[Number],
    rows: cython.int,
    depth: cython.int,
    columns: cython.int,
    out: cython.pointer[Number],
) -> cython.void:
    """out (rows, columns) = left (rows, depth) @ right (depth, columns), for even rows and constant columns."""
    strip: cython.int = min(columns, 128 // cython.sizeof(left[0]))
    for row in range(rows // 2):
        for i in range(columns // strip):
            place: cython.pointer[Number] = out + 2 * row * columns + i * strip
            multiply_block(left + 2 * row * left_stride, left_stride, right + i * strip, depth, columns, True, strip, place)


@cython.cfunc
@cython.nogil
def multiply(
    left: cython.pointer[Number],
    left_stride: cython.int,
    right: cython.pointer[Number],
    rows: cython.int,
    depth: cython.int,
    columns: cython.int,
    out: cython.pointer[Number],
) -> cython.void:
    """As `multiply_pairs`, for columns that are a power of two from 4 to 64."""
    if columns == 4:
        multiply_pairs(left, left_stride, right, rows, depth, 4, out)
    elif columns == 8:
        multiply_pairs(left, left_stride, right, rows, depth, 8, out)
    elif columns == 16:
        multiply_pairs(left, left_stride, right, rows, depth, 16, out)
    elif columns == 32:
        multiply_pairs(left, left_stride, right, rows, depth, 32, out)
    else:
        multiply_pairs(left, left_stride, right, rows, depth, 64, out)


@cython.cfunc
@cython.nogil
def multiply_vector(
    vector: cython.p_short, matrix: cython.p_short, depth: cython.int, columns: cython.int, out: cython.p_short
) -> cython.void:
    """out = vector @ matrix (depth, columns), for columns that are a multiple of 16."""
    rest: cython.int = columns
    while rest > 96:
        multiply_block(vector, 0, matrix, depth, columns, False, 64, out)
        matrix, out, rest = matrix + 64, out + 64, rest - 64
    if rest == 96:
        multiply_block(vector, 0, matrix, depth, columns, False, 96, out)
    elif rest == 80:
        multiply_block(vector, 0, matrix, depth, columns, False, 80, out)
    elif rest == 64:
        multiply_block(vector, 0, matrix, depth, columns, False, 64, out)
    elif rest == 48:
        multiply_block(vector, 0, matrix, depth, columns, False, 48, out)
    elif rest == 32:
        multiply_block(vector, 0, matrix, depth, columns, False, 32, out)
    else:
        multiply_block(vector, 0, matrix, depth, columns, False, 16, out)
