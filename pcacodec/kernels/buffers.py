"""Pointers into the caller's buffers, and working memory."""

import threading

import cython
from cython.cimports.cpython.buffer import PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from numpy import empty

KEPT = threading.local()


@cython.cfunc
def scratch(purpose: str, size: cython.Py_ssize_t) -> object:
    """Bytes that are this thread's until it next asks for the same purpose.

    Those of an ordinary group are kept: having fresh pages mapped would add a fifth to the time of decoding.
    """
    if not 1 << 17 <= size <= 1 << 23:
        return empty(size, "u1")
    if len(getattr(KEPT, purpose, ())) < size:
        setattr(KEPT, purpose, empty(size, "u1"))
    return getattr(KEPT, purpose)


@cython.cfunc
@cython.exceptval(check=True)
def start_of(buffer: object) -> cython.p_void:
    """The first byte of a C-contiguous buffer. The caller has checked its type and size, and keeps it alive."""
    view = cython.declare(Py_buffer)  # type: ignore[name-defined]  # noqa: F821
    PyObject_GetBuffer(buffer, cython.address(view), PyBUF_SIMPLE)
    start: cython.p_void = view.buf
    PyBuffer_Release(cython.address(view))
    return start


@cython.cfunc
@cython.exceptval(check=True)
def first_line(buffer: object) -> cython.p_void:
    """The first byte of a buffer that starts a cache line."""
    return cython.cast(cython.p_void, (cython.cast(cython.size_t, start_of(buffer)) + 63) // 64 * 64)
