"""Image files to arrays and metadata, and back. Each format's libraries load when that format is met."""

from pcacodec.images.arrays import imread, imwrite
from pcacodec.images.picture import Picture
from pcacodec.images.reading import is_image, read
from pcacodec.images.writing import write

__all__ = ["Picture", "imread", "imwrite", "is_image", "read", "write"]
