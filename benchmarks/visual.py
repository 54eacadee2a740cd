"""Size at equal SSIMULACRA2, beside AVIF with its default settings. Needs the package ssimulacra2.

python benchmarks/visual.py FOLDER [EVERY]
"""

import stopwatch  # isort: skip

import io
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from ssimulacra2 import compute_ssimulacra2

import pcacodec
from pcacodec.evaluation import curves, metrics

AVIF_QUALITIES = (20, 35, 50, 65, 80, 90)


def saved(picture, kind, **options):
    Image.fromarray(picture).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def scored(picture, files, decode):
    """Two curves: by SSIMULACRA2, and by PSNR."""
    by_eye, by_psnr = [], []
    for data in files:
        decoded = decode(data)
        score = compute_ssimulacra2(*(io.BytesIO(saved(array, "BMP")) for array in (picture, decoded)))
        by_eye.append(curves.Point(len(data), 1, 1, score, 0))
        by_psnr.append(curves.Point(len(data), 1, 1, *metrics.errors(picture[None], decoded[None])))
    return by_eye, by_psnr


def main(folder, every=1):
    sizes = {"psnr": [], "visual": []}
    for path in sorted(Path(folder).glob("*.png"))[:: int(every)]:
        picture = np.asarray(Image.open(path).convert("RGB"))
        files = [saved(picture, "AVIF", quality=quality) for quality in AVIF_QUALITIES]
        theirs = scored(picture, files, lambda data: np.asarray(Image.open(io.BytesIO(data))))
        for tune, rows in sizes.items():
            files = [pcacodec.encode(picture, quality=quality, tune=tune) for quality in curves.QUALITIES]
            ours = scored(picture, files, pcacodec.decode)
            rows.append([curves.bjontegaard(*pair)[0] for pair in zip(ours, theirs, strict=True)])
    stopwatch.heading("Tune", "At equal SSIMULACRA2", "At equal PSNR")
    for tune, rows in sizes.items():
        stopwatch.row(tune, *(f"{ratio - 1:+.1%}" for ratio in np.nanmean(rows, axis=0)))


if __name__ == "__main__":
    main(*sys.argv[1:])
