import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from PIL import Image

import pcacodec

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def repository():
    return Path(__file__).parent.parent


@pytest.fixture(scope="session")
def samples(repository):
    return repository / "samples"


@pytest.fixture(scope="session")
def photograph(samples):
    """451 x 300 of RGB, read-only."""
    with Image.open(samples / "chelsea.png") as image:
        return np.asarray(image)


@pytest.fixture(scope="session")
def own_codebook():
    """A mixture codebook with an ID of its own."""
    return pcacodec.Codebook({**pcacodec.Codebook.builtin().arrays, "note": np.zeros(1, np.uint8)})


@pytest.fixture(scope="session")
def data_folder():
    """The public image sets, which are too large or not free enough to ship."""
    if "PCACODEC_DATA" not in os.environ:
        pytest.skip("PCACODEC_DATA does not name a folder of image sets")
    return Path(os.environ["PCACODEC_DATA"])
