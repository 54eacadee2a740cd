"""The exact layer: every sample within `max_error`, alone or on top of a lossy guide. See docs/format/exact.md."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pcacodec import kernels
from pcacodec.codec import exact_settings, palette
from pcacodec.codec.samples import type_maximum
from pcacodec.format.codebook import Codebook
from pcacodec.format.exact import Models, Settings, model_for, read_models
from pcacodec.format.fields import damaged, read_bytes, read_varint, varint

# How samples become the numbers from 0 to `top` that the kernel codes.
WHOLE, SHIFTED, LISTED, STORED = range(4)
_SAMPLE_BYTES = 6  # A sample costs at most 15 bits for a wrong candidate and 25 for its bin.


def as_planes(samples: np.ndarray) -> np.ndarray:
    """A uint16 (bands, height, width) copy, in the order of coding."""
    return np.ascontiguousarray(samples.transpose(2, 0, 1)[_band_order(samples.shape[2])], np.uint16)


def _band_order(bands: int) -> list[int]:
    """Green leads: it says most about red and blue."""
    return [1, 0, 2] if bands == 3 else list(range(bands))


def _put_planes(planes: np.ndarray, out: np.ndarray) -> None:
    for band, plane in zip(_band_order(len(planes)), planes, strict=True):
        out[..., band] = plane


def walk(
    coder: Any,
    models: Models,
    settings: Settings,
    planes: np.ndarray,
    guides: np.ndarray | None,
    lessons: np.ndarray | None = None,
) -> Iterator[Any]:
    """Codes `planes` in place, in either direction. For training, yields the kernel after each and fills `lessons`."""
    count = len(planes) * (1 + settings.guided)
    kernel = kernels.load("exact").PlaneCoder(coder, models.curve, planes.shape[1:], count, settings)
    for band, plane in enumerate(planes):
        model = model_for(band, settings.guided)
        if band == 0 or model != model_for(band - 1, settings.guided):
            kernel.choose(models.probes[model], models.priors[model], models.weights[model])
        if guides is not None:
            kernel.code(guides[band], True)
        if lessons is not None:
            kernel.record(lessons)
        kernel.code(plane, False)
        yield kernel


def encode_planes(models: Models, settings: Settings, planes: np.ndarray, guides: np.ndarray | None) -> bytes:
    """The range coder's stream. Leaves the decoded planes in place."""
    stream = np.empty(_SAMPLE_BYTES * planes.size + 16, np.uint8)
    coder = kernels.load("exact").RangeCoder(stream, False)
    for _ in walk(coder, models, settings, planes, guides):
        pass
    return stream[: coder.finish()].tobytes()


def _guides(guide: np.ndarray | None, values: np.ndarray) -> np.ndarray | None:
    """The guide as positions among the rising `values`."""
    return None if guide is None else _positions(values, type_maximum(guide))[as_planes(guide)]


def _positions(values: np.ndarray, maximum: int) -> np.ndarray:
    """For each sample up to `maximum`, how many of the `values` after the first it reaches."""
    steps = np.zeros(maximum + 1, np.uint16)
    steps[values[1:]] = 1
    return steps.cumsum(dtype=np.uint16)


def _describe_values(samples: np.ndarray, max_error: int) -> tuple[int, np.ndarray, bytes]:
    """The mapping, the samples that the numbers 0 to `top` stand for, and the fields that say so."""
    low, high = int(samples.min()), int(samples.max())
    listed = exact_settings.sparse_values(samples, low, high, max_error)
    if listed is not None:
        gaps = palette.encode_group(np.diff(listed, prepend=0).astype(np.uint16).reshape(1, -1, 1))
        if gaps is not None and exact_settings.list_pays(listed, len(gaps), samples.size, max_error):
            return LISTED, listed, varint(len(listed) - 1) + varint(len(gaps)) + gaps
    if samples.itemsize == 1 and high - low >= 128:
        return WHOLE, np.arange(256), b""
    return SHIFTED, np.arange(low, high + 1), varint(high - low) + varint(low)


def _read_values(mapping: int, data: bytes, maximum: int) -> tuple[np.ndarray, int]:
    if mapping == WHOLE:
        return np.arange(maximum + 1), 1
    top, offset = read_varint(data, 1)
    field, offset = read_varint(data, offset)
    if top + (field if mapping == SHIFTED else 0) > maximum:
        raise damaged("a group's samples do not fit its type")
    if mapping == SHIFTED:
        return np.arange(field, field + top + 1), offset
    stream, offset = read_bytes(data, offset, field)
    gaps = np.empty((1, top + 1, 1), np.uint16)
    palette.decode_group(stream, gaps)
    values = gaps.cumsum(dtype=np.int64)
    if values[-1] > maximum or not gaps[0, 1:].all():
        raise damaged("a group's samples do not fit its type")
    return values, offset


def _bound(mapping: int, top: int, max_error: int) -> int:
    return 0 if mapping == LISTED else min(max_error, top)


def encode_group(
    samples: np.ndarray, max_error: int, codebook: Codebook, effort: int, guide: np.ndarray | None = None
) -> tuple[bytes, np.ndarray]:
    """The stream for unsigned (height, width, bands), and what it decodes to. A guide has the same shape and type."""
    models = read_models(codebook)
    mapping, values, fields = _describe_values(samples, max_error)
    top = len(values) - 1
    if top == 0:
        return bytes([mapping]) + fields, samples
    planes, guides = as_planes(samples), _guides(guide, values)
    if mapping == LISTED:
        planes = _positions(values, type_maximum(samples))[planes]
    else:
        planes -= np.uint16(values[0])

    def trial(settings: Settings, rows: slice, columns: slice) -> int:
        part = None if guides is None else guides[:, rows, columns].copy()
        return len(encode_planes(models, settings, planes[:, rows, columns].copy(), part))

    settings = exact_settings.choose(planes, top, _bound(mapping, top, max_error), guide is not None, effort, trial)
    flags = mapping | settings.matching << 2 | settings.pace << 3 | (settings.span - 2) << 5
    data = bytes([flags]) + fields + encode_planes(models, settings, planes, guides)
    if len(data) > samples.nbytes:
        return bytes([STORED]) + samples.astype(samples.dtype.newbyteorder("<")).tobytes(), samples
    if not settings.max_error:
        return data, samples
    decoded = np.empty_like(samples)
    _put_planes(planes + np.uint16(values[0]), decoded)
    return data, decoded


def decode_group(
    data: bytes, max_error: int, codebook: Codebook, out: np.ndarray, guide: np.ndarray | None = None
) -> None:
    """Fills unsigned, C-contiguous (height, width, bands)."""
    height, width, bands = out.shape
    try:
        flags = data[0]
        mapping = flags & 3
        if mapping == STORED:
            if len(data) != 1 + out.nbytes:
                raise damaged("a stored group has the wrong size")
            out[...] = np.frombuffer(data, out.dtype.newbyteorder("<"), offset=1).reshape(out.shape)
            return
        values, offset = _read_values(mapping, data, type_maximum(out))
    except IndexError:
        raise damaged("a group ends early") from None
    planes, top = np.zeros((bands, height, width), np.uint16), len(values) - 1
    if top:
        bound = _bound(mapping, top, max_error)
        settings = Settings(top, bound, guide is not None, bool(flags & 4), flags >> 3 & 3, (flags >> 5) + 2)
        coder = kernels.load("exact").RangeCoder(data[offset:], True)
        for _ in walk(coder, read_models(codebook), settings, planes, _guides(guide, values)):
            pass
    _put_planes(values.astype(np.uint16)[planes] if mapping == LISTED else planes + np.uint16(values[0]), out)
