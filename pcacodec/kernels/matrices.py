"""Matrix products, written so that the C compiler keeps a strip of sums in vector registers."""

import cython

Number = cython.fused_type(cython.int, cython.float)
Entry = cython.fused_type(cython.short, cython.float)


@cython.cfunc
@cython.inline
@cython.nogil
def multiply_strip(
    left: cython.pointer[Number],
    right: cython.pointer[Entry],
    rows: cython.int,
    depth: cython.int,
    columns: cython.int,
    strip: cython.int,
    out: cython.pointer[Number],
) -> cython.void:
    """The first `strip` columns of a product. Each caller passes a constant, which unrolls the inner loops."""
    # Cython has no arrays of a fused type.
    integers = cython.declare(cython.int[64])
    floats = cython.declare(cython.float[64])
    sums: cython.pointer[Number]
    if Number is cython.int:
        sums = integers
    else:
        sums = floats
    for _ in range(rows):
        for j in range(strip):
            sums[j] = 0
        entries: cython.pointer[Entry] = right
        for i in range(depth):
            for j in range(strip):
                if Number is cython.float or Entry is cython.short:  # settled when compiling
                    sums[j] += left[i] * entries[j]
            entries += columns
        for j in range(strip):
            out[j] = sums[j]
        left += depth
        out += columns


@cython.cfunc
@cython.nogil
def multiply(
    left: cython.pointer[Number],
    right: cython.pointer[Entry],
    rows: cython.int,
    depth: cython.int,
    columns: cython.int,
    out: cython.pointer[Number],
) -> cython.void:
    """out (rows, columns) = left (rows, depth) @ right (depth, columns), for 4, 8 or a multiple of 16 columns.

    The caller's bounds keep integer sums within int32.
    """
    rest: cython.int = columns
    while rest >= 64:
        multiply_strip(left, right, rows, depth, columns, 64, out)
        right, out, rest = right + 64, out + 64, rest - 64
    if rest == 48:
        multiply_strip(left, right, rows, depth, columns, 48, out)
    elif rest == 32:
        multiply_strip(left, right, rows, depth, columns, 32, out)
    elif rest == 16:
        multiply_strip(left, right, rows, depth, columns, 16, out)
    elif rest == 8:
        multiply_strip(left, right, rows, depth, columns, 8, out)
    elif rest == 4:
        multiply_strip(left, right, rows, depth, columns, 4, out)
