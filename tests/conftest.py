import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def samples():
    return Path(__file__).parent.parent / "samples"


@pytest.fixture(scope="session")
def data_folder():
    """The public image sets, which are too large or not free enough to ship."""
    if "PCACODEC_DATA" not in os.environ:
        pytest.skip("PCACODEC_DATA does not name a folder of image sets")
    return Path(os.environ["PCACODEC_DATA"])
