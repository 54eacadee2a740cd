"""What a method is given, and the schedule on which it meets the samples."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pcacodec.methods.linalg import orthonormal, outer

#: Samples presented when no epochs are given: 40 epochs of the 4x4 tiles of a 512x512 picture.
PRESENTATIONS = 655_360
#: The default batch is the largest that leaves this many updates, up to USUAL_BATCH.
UPDATES = 10_240
USUAL_BATCH = 128
#: A task that starts near its answer gets this many updates or iterations.
BRIEF_UPDATES = 32
CHECKPOINTS = 32
WATCHED = 8192


@dataclass
class Task:
    samples: np.ndarray  # (count, n), of mean 0 and total variance 1
    components: int
    rng: np.random.Generator
    shape: tuple[int, int, int]  # a sample's planes, rows and columns
    flat: np.ndarray  # the unit sample of even brightness
    classes: int = 8
    labels: np.ndarray | None = None  # (count,), from 0
    border: np.ndarray | None = None  # (count, 2N + 1): corner, row above, column to the left; scaled as the samples
    epochs: int | None = None
    batch: int | None = None
    learning_rate: float | None = None
    start: np.ndarray | None = None  # (n, n): an earlier basis to refine briefly
    unit: float = 1.0  # the scale of a robust rule's thresholds
    progress: Callable[[int, int], None] | None = None
    #: Takes the share of training done and a function that gives the basis or the error so far.
    watch: Callable[[float, Callable[[], np.ndarray | float]], None] = field(default=lambda share, state: None)

    @cached_property
    def covariance(self) -> np.ndarray:
        return outer(self.samples, self.samples)

    @cached_property
    def watched(self) -> np.ndarray:
        """A fixed few of the samples, for a measurement that is repeated."""
        return self.samples[np.random.default_rng(0).permutation(len(self.samples))[:WATCHED]]

    @property
    def size(self) -> int:
        return self.samples.shape[1]

    def first_weights(self, minor: bool = False) -> np.ndarray:
        """Orthonormal columns to start from: one for each component, or for each of the other directions."""
        start = orthonormal(self.rng.normal(size=(self.size,) * 2)) if self.start is None else self.start
        columns = start[:, self.components :][:, ::-1] if minor else start[:, : self.components]
        return columns.astype(self.samples.dtype)

    def iterations(self, default: int, state: Callable[[], np.ndarray | float] | None = None) -> Iterator[int]:
        """Counts the passes of a method that takes all samples at once."""
        return self.counted(self.epochs or (default if self.start is None else min(default, BRIEF_UPDATES)), state)

    def blocks(
        self, state: Callable[[], np.ndarray | float] | None, presentations: int = PRESENTATIONS, updates: int = UPDATES
    ) -> Iterator[tuple[np.ndarray, float]]:
        """The indices of each block of samples, shuffled every epoch, and the schedule s, which falls to 0.01."""
        count = len(self.samples)
        if self.start is not None:
            batch = min(count, max(USUAL_BATCH, self.size))
            total = BRIEF_UPDATES * batch
        else:
            total = self.epochs * count if self.epochs else presentations
            batch = self.batch or min(max(total // updates, 1), USUAL_BATCH)
        steps, order = math.ceil(total / batch), np.empty(0, int)
        for step in self.counted(steps, state):
            while len(order) < batch:
                order = np.concatenate([order, self.rng.permutation(count)])
            yield order[:batch], 0.01 ** (step / steps)
            order = order[batch:]

    def counted(self, total: int, state: Callable[[], np.ndarray | float] | None) -> Iterator[int]:
        """Counts to `total`, and reports along the way: often at first, where the learning curve is steep."""
        checkpoints = {math.ceil(total * (i / CHECKPOINTS) ** 2) for i in range(1, CHECKPOINTS + 1)}
        for done in range(1, total + 1):
            yield done - 1
            if done in checkpoints:
                if state:
                    self.watch(done / total, state)
                if self.progress:
                    self.progress(done, total)
