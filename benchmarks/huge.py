"""Time and memory at 100 megapixels, on a mosaic of one photograph. Linux only.

python benchmarks/huge.py LARGE_PHOTOGRAPH [MEGAPIXELS]
"""

import stopwatch  # isort: skip

import multiprocessing
import re
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

import pcacodec


def measured(action, argument):
    """The result, the processor time, and the most memory that this process has held."""
    start = time.process_time()
    result = action(argument)
    seconds = time.process_time() - start
    return result, seconds, 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def encode_mosaic(photograph, repeats):
    pcacodec.encode(photograph[:16, :16])  # Loading the codebook is start-up.
    height, width, bands = photograph.shape
    mosaic = np.empty((repeats, height, repeats, width, bands), photograph.dtype)
    mosaic[...] = photograph[:, None]
    return measured(pcacodec.encode, mosaic.reshape(repeats * height, repeats * width, bands))


def decode_mosaic(data):
    pcacodec.decode(data, crop=(0, 0, 1, 1))
    return measured(pcacodec.decode, data)[1:]


def in_new_process(action, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(action, *arguments).result()


def main(path, megapixels=100):
    photograph = pcacodec.imread(path)
    pixels = photograph[..., 0].size
    repeats = round((float(megapixels) * 1e6 / pixels) ** 0.5)
    actions = partial(pcacodec.encode, photograph), partial(pcacodec.decode, pcacodec.encode(photograph))
    small = stopwatch.best_times(*actions, clock=time.process_time)
    data, *encoding = in_new_process(encode_mosaic, photograph, repeats)
    costs = encoding, in_new_process(decode_mosaic, data)
    title = f"{pixels * repeats**2 / 1e6:.0f} megapixels"
    stopwatch.heading(
        title, "Processor time, s", f"Per pixel, against {pixels / 1e6:.0f} megapixels", "Peak memory / raw"
    )
    for name, once, (seconds, peak) in zip(("Encode", "Decode"), small, costs, strict=True):
        share = peak / photograph.nbytes / repeats**2
        stopwatch.row(name, f"{seconds:.1f}", f"{seconds / repeats**2 / once:.2f}x", f"{share:.2f}x")


if __name__ == "__main__":
    main(*sys.argv[1:])
