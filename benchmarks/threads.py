"""What a second thread gains: inside one call on a large picture, and between calls on many pictures.

python benchmarks/threads.py LARGE_FOLDER KODAK_FOLDER
"""

import stopwatch  # isort: skip

import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pcacodec


def decode_all(files, threads):
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(partial(pcacodec.decode, threads=1), files))


def compare(name, action):
    one, two = stopwatch.best_times(partial(action, threads=1), partial(action, threads=2), seconds=4)
    stopwatch.row(name, f"{one:.3f}", f"{two:.3f}", f"{one / two:.2f}x")


def main(large, many):
    stopwatch.heading("Work", "One thread, s", "Two threads, s", "Gain")
    for array in map(pcacodec.imread, sorted(Path(large).glob("*.png"))):
        size = f"{array.shape[1]}x{array.shape[0]}"
        compare(f"Encode {size}", partial(pcacodec.encode, array))
        compare(f"Decode {size}", partial(pcacodec.decode, pcacodec.encode(array)))
    files = [pcacodec.encode(pcacodec.imread(path)) for path in sorted(Path(many).glob("*.png"))]
    compare(f"Decode {len(files)} pictures from Python threads", partial(decode_all, files))


if __name__ == "__main__":
    main(*sys.argv[1:])
