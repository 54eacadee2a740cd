"""`.pca` files as pictures."""

from typing import Any, BinaryIO

import pcacodec
from pcacodec.images.metadata import cropped
from pcacodec.images.picture import Picture
from pcacodec.images.reading import Reading


def read(file: BinaryIO, reading: Reading) -> Picture:
    return decode(file.read(), codebook=reading.codebook, threads=reading.threads, max_samples=reading.max_samples)


def decode(data: bytes, crop: tuple[int, int, int, int] | None = None, **options: Any) -> Picture:
    """`pcacodec.decode`, with what the header says about the array."""
    array = pcacodec.decode(data, crop=crop, **options)
    header = pcacodec.info(data)
    metadata = cropped(header.metadata, crop) if crop else dict(header.metadata)
    frames = header.frames > 1 or array.ndim == 4 or (array.ndim == 3 and header.shape[0:] == _gray_stack(header))
    if frames and header.frames == 1:
        array, frames = array[0], False
    return Picture(array, header.alpha, frames, metadata, labels=header.mode == "lossless" and "palette" in metadata)


def _gray_stack(header: Any) -> tuple[int, int, int]:
    return header.frames, header.height, header.width
