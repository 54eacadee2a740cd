"""The sample pictures that ship with pcacodec."""

from pathlib import Path


def sample_path(name: str) -> Path:
    """A file of the project's `samples/` folder, which a wheel holds beside this module as `pictures/`."""
    here = Path(__file__).parent
    return (here / "pictures" if (here / "pictures").is_dir() else here.parent.parent / "samples") / name
