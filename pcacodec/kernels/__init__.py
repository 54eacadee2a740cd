"""Hot loops, in Cython's pure-Python mode. They fill the caller's buffers, do no I/O and hold no GIL.

The other files here are sources for `setup.py`, and are never imported as they stand. Array types read from the
inside out: `cython.int[64][3]` is three rows of 64.
"""

import os
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from numpy._core._multiarray_umath import __cpu_features__

_NEEDS = {"avx512": ("AVX512_SKX", "AVX2", "FMA3"), "avx2": ("AVX2", "FMA3"), "baseline": ()}

#: The builds that this processor can run, widest first. All decode to the same pixels.
BUILDS = [build for build, needs in _NEEDS.items() if all(__cpu_features__.get(need) for need in needs)]


@cache
def load(root: str) -> ModuleType:
    """The widest build of a kernel that this processor runs, or the one named by PCACODEC_BUILD."""
    built = (build for build in BUILDS if find_spec(f"{__name__}._{root}_{build}"))
    return import_module(f"{__name__}._{root}_{os.environ.get('PCACODEC_BUILD') or next(built, 'baseline')}")
