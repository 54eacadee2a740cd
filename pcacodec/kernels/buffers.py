"""Pointers into the caller's buffers."""

import cython
from cython.cimports.cpython.buffer import PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer


@cython.cfunc
@cython.exceptval(check=True)
def start_of(buffer: object) -> cython.p_void:
    """The first byte of a C-contiguous buffer. The caller has checked its type and size, and keeps it alive."""
    view = cython.declare(Py_buffer)  # type: ignore[name-defined]  # noqa: F821
    PyObject_GetBuffer(buffer, cython.address(view), PyBUF_SIMPLE)
    start: cython.p_void = view.buf
    PyBuffer_Release(cython.address(view))
    return start
