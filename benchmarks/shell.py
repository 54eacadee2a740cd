"""What the command line costs: start-up, batches of small files, two jobs, and memory over many files.

python benchmarks/shell.py THUMBNAILS PHOTOGRAPHS [--files 100000] [--cpu]
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from stopwatch import best_times, heading, row

PROGRAM = [sys.executable, "-c", "from pcacodec_cli.main import main; main()"]
IMPORTS = "import numpy, PIL.Image, click, rich.console"
LOOP = """
import sys, pathlib, numpy, PIL.Image, pcacodec
for path in sorted(pathlib.Path(sys.argv[1]).rglob("*.png")):
    data = pcacodec.encode(numpy.asarray(PIL.Image.open(path)), threads=1)
    pathlib.Path(sys.argv[2], path.stem + ".pca").write_bytes(data)
"""
TINY_PICTURE = b"P5 8 8 255\n" + bytes(range(0, 256, 4))


def run(*words: object) -> int:
    """Runs a program to its end, and gives its peak memory in bytes."""
    child = subprocess.Popen(list(map(str, words)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, child.returncode, usage = os.wait4(child.pid, 0)
    if child.returncode:
        sys.exit(f"failed: {words}")
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def children_cpu_time() -> float:
    import resource

    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def compare(name: str, ours: Callable[[], object], theirs: Callable[[], object], **timing: object) -> None:
    a, b = best_times(ours, theirs, **timing)
    row(name, f"{a:.3f} s", f"{b:.3f} s", f"{a / b:.2f}x")


def times(thumbnails: Path, photographs: Path, scratch: Path, on_cpu: bool) -> None:
    timing = {"seconds": 4, "clock": children_cpu_time if on_cpu else time.perf_counter}

    def fresh() -> Path:
        return Path(tempfile.mkdtemp(dir=scratch))

    def encode(folder: Path, jobs: int) -> Callable[[], object]:
        return lambda: run(*PROGRAM, "encode", folder, "-r", "-o", fresh(), "-j", jobs)

    run(*PROGRAM, "encode", min(thumbnails.rglob("*.png")), "-o", small := scratch / "thumbnail.pca")
    heading("First, against second", "First", "Second", "Ratio")
    compare(
        f"`decode` of a thumbnail, against `{IMPORTS}`",
        lambda: run(*PROGRAM, "decode", small, "-o", fresh()),
        lambda: run(sys.executable, "-c", IMPORTS),
        **timing,
    )
    compare(
        f"`encode -j 1` of {len(list(thumbnails.rglob('*.png'))):,} thumbnails, against a Python loop",
        encode(thumbnails, 1),
        lambda: run(sys.executable, "-c", LOOP, thumbnails, fresh()),
        **timing,
    )
    compare(
        "`encode -j 1` of the photographs, against `-j 2`", encode(photographs, 1), encode(photographs, 2), **timing
    )


def memory(counts: list[int], scratch: Path) -> None:
    heading("Files in one folder", "Peak memory of `encode -j 2`, largest process")
    for count in counts:
        (folder := scratch / "many").mkdir()
        for index in range(count):
            (folder / f"picture-{index}.pgm").write_bytes(TINY_PICTURE)
        row(f"{count:,}", f"{run(*PROGRAM, 'encode', folder, '-j', 2) / 1e6:.1f} MB")
        shutil.rmtree(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("thumbnails", type=Path, help="a folder of small PNG files")
    parser.add_argument("photographs", type=Path, help="a folder such as Kodak")
    parser.add_argument("--files", type=int, default=100_000, help="the larger count for memory; 0 leaves it out")
    parser.add_argument("--cpu", action="store_true", help="CPU time in place of wall time, for a busy machine")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        # An installed package has its bytecode; a checkout may have been told not to keep any.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(Path(scratch, "bytecode"))
        times(arguments.thumbnails, arguments.photographs, Path(scratch), arguments.cpu)
        if arguments.files:
            memory([1000, arguments.files], Path(scratch))


if __name__ == "__main__":
    main()
