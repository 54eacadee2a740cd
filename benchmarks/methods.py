"""The figures of docs/methods.md and docs/experiment.md.

python benchmarks/methods.py DATA [PART...]

DATA holds the image sets `classic`, `mri16` and `faces`. The parts are table, lena and memory, which run by default
and take about a minute, and others and mixture, which take a few minutes each.
"""

import stopwatch  # noqa: F401  # isort: skip

import sys
import tracemalloc
from pathlib import Path

import numpy as np
from skimage import data

import pcacodec
from pcacodec.evaluation.comparison import compare_methods
from pcacodec.evaluation.experiment import gray, run_experiment
from pcacodec.evaluation.samples import sample_path
from pcacodec.images import Picture, read
from pcacodec.methods import METHODS
from pcacodec.training.plain import train_plain

CAMERA = pcacodec.imread(sample_path("camera.png"))


def table(folder):
    """The table of the manual, in Markdown."""
    print("| Method | Rule | Source | PSNR | Gap | Seconds |\n| --- | --- | --- | ---: | ---: | ---: |")
    families = list(dict.fromkeys(["exact", "Hebbian", *(method.family for method in METHODS.values())]))
    for family in families:
        print(f"| **{family}** | | | | | |")
        for row in compare_methods(CAMERA, [method for method in METHODS.values() if method.family == family], 4, 4):
            method = METHODS[row["name"]]
            rule = method.summary.replace("|", "\\|").replace("_", "\\_")
            figures = f"{row['psnr_db']:.2f} | {row['gap_db']:z.2f} | {row['seconds']:.2f}"
            print(f"| `{method.name}` | {rule} | {method.source} | {figures} |", flush=True)


def lena(folder):
    pictures = {"train": gray(read(folder / "classic" / "lena_gray_512.png"))}
    for run in run_experiment(pictures):
        print(f"Lena, {run.tile}x{run.tile}, {run.domain}: {run.apex.psnr_db:.3f} dB, ratio {run.apex.ratio:.1f}")


def memory(folder):
    for count in (20, 200, 2000):
        tracemalloc.start()
        train_plain([CAMERA] * count, "gha", 4, 4, epochs=1, batch=128)
        print(f"Training on {count} pictures takes {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB at most")
        tracemalloc.stop()


def others(folder):
    """The rules of the principal subspace on pictures unlike the one that their steps were set on."""
    pictures = {
        "Hubble deep field": gray(Picture(data.hubble_deep_field()))[:512, :512],
        "retina": gray(Picture(data.retina()))[::2, ::2],
        "16-bit MRI": pcacodec.imread(sorted((folder / "mri16").rglob("*.png"))[3]),
        "astronaut, in colour": pcacodec.imread(sample_path("astronaut.png")),
    }
    for name, picture in pictures.items():
        rows = list(compare_methods(picture, [method for method in METHODS.values() if method.principal], 4, 4))
        worst, slowest = (max(rows, key=lambda row, key=key: row[key]) for key in ("gap_db", "seconds"))
        print(f"{name}: {worst['name']} loses {worst['gap_db']:.3f} dB;", end=" ")
        print(f"{slowest['name']} takes {slowest['seconds']:.1f} s")


def mixture(folder):
    """Sizes at equal PSNR, on faces that were not trained on."""
    train, test = (
        [pcacodec.imread(path) for path in sorted((folder / "faces" / part).rglob("*.*"))] for part in ("train", "test")
    )
    sizes = {}
    for method in ("eigh", "apex", "gha", "past"):
        codebook = pcacodec.train(train, method)
        sizes[method] = np.sum([len(pcacodec.encode(face, codebook=codebook, psnr=35)) for face in test[::2]])
        print(f"Mixture by {method}: {sizes[method]:,} bytes, {sizes[method] / sizes['eigh'] - 1:+.2%}", flush=True)


PARTS = {part.__name__: part for part in (table, lena, memory, others, mixture)}

if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(PARTS):
        sys.exit(__doc__)
    for name in sys.argv[2:] or ["table", "lena", "memory"]:
        PARTS[name](Path(sys.argv[1]))
