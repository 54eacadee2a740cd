"""What the Pillow and Zarr adapters add to the plain API, and the API beside AVIF on thumbnails.

python benchmarks/adapters.py THUMBNAIL_FOLDER LARGE_PHOTOGRAPH
"""

import stopwatch  # isort: skip

import io
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import zarr
from PIL import AvifImagePlugin, Image

import pcacodec
import pcacodec.plugins.pillow
from pcacodec.plugins.zarr import PcaCodec

AvifImagePlugin.DEFAULT_MAX_THREADS = 1
AVIF = {"quality": 62, "speed": 6, "subsampling": "4:4:4", "advanced": {"tune": "psnr"}, "max_threads": 1}

# Processor time, since the adapters use every core.
best_times = partial(stopwatch.best_times, clock=time.process_time)


def save(array, kind, **options):
    file = io.BytesIO()
    Image.fromarray(array).save(file, kind, **options)
    return file.getvalue()


def load(data):
    return np.asarray(Image.open(io.BytesIO(data)))


def beside_avif(thumbnails):
    ours, theirs = [pcacodec.encode(array) for array in thumbnails], [save(a, "AVIF", **AVIF) for a in thumbnails]
    actions = {
        "encode": (lambda: [*map(pcacodec.encode, thumbnails)], lambda: [save(a, "AVIF", **AVIF) for a in thumbnails]),
        "decode": (lambda: [*map(pcacodec.decode, ours)], lambda: [*map(load, theirs)]),
    }
    stopwatch.heading("A thumbnail", "pcacodec, ms", "AVIF through Pillow, ms", "Ratio")
    for name, pair in actions.items():
        mine, avif = (1000 * seconds / len(thumbnails) for seconds in best_times(*pair))
        stopwatch.row(name, f"{mine:.3f}", f"{avif:.3f}", f"{mine / avif:.2f}")


def adapter_costs(array):
    """For each call: the plain API, the library with no codec, and the library with ours."""
    data, raw = pcacodec.encode(array), save(array, "PPM")
    bare, coded = (
        zarr.create_array({}, data=array, chunks=array.shape, serializer=codec, compressors=None)
        for codec in ("auto", PcaCodec(quality=70))
    )
    encode, decode = partial(pcacodec.encode, array), partial(pcacodec.decode, data)
    return {
        "Pillow save": (encode, partial(save, array, "PPM"), partial(save, array, "PCA")),
        "Pillow open": (decode, partial(load, raw), partial(load, data)),
        "Zarr write": (encode, partial(bare.__setitem__, ..., array), partial(coded.__setitem__, ..., array)),
        "Zarr read": (decode, partial(bare.__getitem__, ...), partial(coded.__getitem__, ...)),
    }


def main(folder, large):
    thumbnails = [pcacodec.imread(path) for path in sorted(Path(folder).glob("*.png"))[:40]]
    beside_avif(thumbnails)
    stopwatch.heading("Picture", "Call", "API, ms", "Library alone, ms", "The adapter adds, ms", "Of the API's time")
    for array in (thumbnails[0], pcacodec.imread(large)):
        for name, actions in adapter_costs(array).items():
            api, library, both = (1000 * seconds for seconds in best_times(*actions, seconds=0.5))
            added, size = both - api - library, f"{array.shape[1]}x{array.shape[0]}"
            stopwatch.row(size, name, f"{api:.2f}", f"{library:.2f}", f"{added:.2f}", f"{added / api:.0%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
