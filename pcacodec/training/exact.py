"""Fits the exact layer: codes crops, records what each net was asked, and trains the nets on those lessons."""

from collections.abc import Sequence

import numpy as np

from pcacodec import kernels
from pcacodec.codec import exact
from pcacodec.format.codebook import Codebook
from pcacodec.format.exact import (
    CURVE_POINTS,
    CURVE_TOP,
    LAYERS,
    MODELS,
    TAPS,
    Models,
    Settings,
    model_for,
    read_models,
)
from pcacodec.training.exact_crops import made_up_guide, own_crops, varied_crops
from pcacodec.training.exact_probes import probes

_WEIGHT_UNIT = 1 << 13
_BATCH = 64
_OWN_SAMPLES = 2_500_000
_KEPT_LESSONS = 1_500_000  # for each model


def _untrained(rng: np.random.Generator) -> Models:
    weights = []
    for _ in range(MODELS):
        layers = [
            rng.normal(size=shape) * gain / np.sqrt(shape[0])
            for shape, gain in zip(LAYERS, (1.4, 1.4, 0.3), strict=True)
        ]
        weights.append(np.concatenate([layer.ravel() for layer in layers]))
    curve = np.rint(CURVE_TOP / (1 + 2 ** -np.linspace(-32, 32, CURVE_POINTS))).astype(np.int32)
    return Models(
        probes(), np.zeros((MODELS, TAPS), np.int16), np.rint(np.array(weights) * _WEIGHT_UNIT).astype(np.int16), curve
    )


def _observe(models: Models, crops: list[np.ndarray], keep: float, rng: np.random.Generator) -> tuple[list, np.ndarray]:
    """Codes each crop in a random mode. Returns each model's shuffled lessons, and the moments of its filter."""
    kernel = kernels.load("exact")
    lessons: list[list[np.ndarray]] = [[] for _ in range(MODELS)]
    moments = np.zeros((MODELS, TAPS + 1, TAPS + 1))
    for samples in crops:
        low, high = int(samples.min()), int(samples.max())
        low, high = (0, 255) if samples.itemsize == 1 else (low, high)
        mode = rng.random()
        bound = 0 if mode < 0.6 else min(int(2 ** rng.uniform(0, 4)), high - low)
        guided = mode > 0.8
        planes = exact.as_planes(samples) - np.uint16(low)
        guides = None
        if guided:
            guide = made_up_guide(samples, (2 * bound + 1) * rng.uniform(0.7, 1.5))
            guides = exact.as_planes(guide).clip(low, high) - np.uint16(low)
        settings = Settings(max(high - low, 1), bound, guided, rng.random() < 0.15, 2, 5)
        coder = kernel.RangeCoder(b"", False)
        page = np.empty(planes[0].size, f"V{kernel.LESSON_BYTES}")
        for band, coded in enumerate(exact.walk(coder, models, settings, planes, guides, page)):
            model = model_for(band, guided)
            lessons[model].append(
                page[: coded.recorded][rng.random(coded.recorded) < keep * (1 + (planes[0].size < 2000))]
            )
            square = np.array(coded.moments(), float)
            moments[model] += square / (square[TAPS, TAPS] * 0 + np.abs(square).max() + 1e4)
    joined = [np.concatenate(pages) if pages else np.empty(0) for pages in lessons]
    return [pages[rng.permutation(len(pages))[:_KEPT_LESSONS]] for pages in joined], moments


def _round(models: Models, crops: list, keep: float, passes: float, rate: int, rng: np.random.Generator) -> None:
    lessons, moments = _observe(models, crops, keep, rng)
    for model in range(MODELS):
        if len(lessons[model]) >= 100 * _BATCH:
            rates = np.linspace(rate, 1, int(passes * len(lessons[model]) / _BATCH)).astype(np.int32)
            kernels.load("exact").rehearse(models.weights[model], models.curve, lessons[model], rates)
            taps, target = moments[model, :TAPS, :TAPS], moments[model, :TAPS, TAPS]
            ridge = 1e-4 * np.trace(taps) / TAPS + 1e-9
            prior = np.linalg.solve(taps + ridge * np.eye(TAPS), target)
            models.priors[model] = np.rint(np.clip(prior * _WEIGHT_UNIT, -32767, 32767))


def fit_exact(images: Sequence[np.ndarray], start: Codebook | None, seed: int) -> dict[str, np.ndarray]:
    """The arrays `exact/...`, refined from those of `start` or, for None, trained from scratch on photographs."""
    rng = np.random.default_rng(seed)
    if start is None:
        models = _untrained(rng)
        crops = varied_crops(images, rng)
        _round(models, crops[: len(crops) // 6], 0.5, 3, 2000, rng)
        _round(models, crops, 0.2, 6, 2000, rng)
    else:
        models = Models(*(array.copy() for array in read_models(start)))
        _round(models, own_crops(images, _OWN_SAMPLES, rng), 1, 4, 500, rng)
    return models.arrays()
