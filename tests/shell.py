"""What the tests of the command line share."""

import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from pcacodec_cli.main import run
from PIL import Image

PROGRAM = [sys.executable, "-m", "pcacodec_cli"]
SAMPLES = Path(__file__).parent.parent / "samples"
PHOTO = np.asarray(Image.open(SAMPLES / "chelsea.png").convert("RGB"))


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def row(self):
        (row,) = self.rows
        return row

    def refused(self, status, *words):
        """Whether it ended with this status and one line that holds these words."""
        return self.status == status and len(self.err.splitlines()) == 1 and all(word in self.err for word in words)


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """Runs a command line in this process, in an empty folder, on one thread unless it says otherwise."""
    monkeypatch.chdir(tmp_path)

    def call(line, *more):
        name, *words = line.split()
        capfd.readouterr()
        return Result(run([name, "-j", "1", *words, *map(str, more)]), *capfd.readouterr())

    return call


def process(line, **options):
    """Runs a command line as a program of its own."""
    return subprocess.run([*PROGRAM, *line.split()], capture_output=True, timeout=120, check=False, **options)


def patch(index=0, height=40, width=48):
    top, left = 60 + 7 * index % 100, 100 + 13 * index % 200
    return PHOTO[top : top + height, left : left + width]


def save(path, index=0, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(patch(index)).save(path, **options)
    return patch(index)


def pixels(path):
    with Image.open(path) as image:
        return np.asarray(image)


def tree(folder="."):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file())
