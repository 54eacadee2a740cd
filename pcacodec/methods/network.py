"""Dense nets in numpy, with their gradients, and the Adam optimiser."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

Function = Callable[[np.ndarray], np.ndarray]

#: Each activation, and its slope, both from the activation's input.
ACTIVATIONS: dict[str, tuple[Function, Function]] = {
    "linear": (lambda z: z, np.ones_like),
    "relu": (lambda z: np.maximum(z, 0), lambda z: z > 0),
    "abs": (np.abs, np.sign),
    "tanh": (np.tanh, lambda z: 1 - np.tanh(z) ** 2),
}


class Network:
    """Layers of shape (inputs + 1, outputs) with the bias last, and the name of each layer's activation."""

    def __init__(self, layers: Sequence[np.ndarray], activations: Sequence[str]) -> None:
        self.layers, self.activations = list(layers), list(activations)
        self._trace: list[tuple[np.ndarray, np.ndarray]] = []

    @classmethod
    def random(cls, widths: Sequence[int], activations: Sequence[str], rng: np.random.Generator) -> "Network":
        layers = [np.r_[rng.normal(0, n**-0.5, (n, m)), np.zeros((1, m))] for n, m in pairwise(widths)]
        return cls([layer.astype(np.float32) for layer in layers], activations)

    def forward(self, x: np.ndarray) -> np.ndarray:
        """Outputs for a batch of rows. Keeps what `backward` needs."""
        self._trace = []
        for layer, activation in zip(self.layers, self.activations, strict=True):
            z = x @ layer[:-1]
            z += layer[-1]
            self._trace.append((x, z))
            x = ACTIVATIONS[activation][0](z)
        return x

    def backward(self, gradient: np.ndarray, to_inputs: bool = False) -> tuple[list[np.ndarray], np.ndarray]:
        """From a loss's gradient at the last outputs, its gradient at each layer and, if asked, at the inputs."""
        gradients = [np.empty_like(layer) for layer in self.layers]
        for i, (x, z) in reversed(list(enumerate(self._trace))):
            if self.activations[i] != "linear":
                gradient = gradient * ACTIVATIONS[self.activations[i]][1](z)
            np.matmul(x.T, gradient, out=gradients[i][:-1])
            np.matmul(np.ones(len(x), gradient.dtype), gradient, out=gradients[i][-1])
            if i or to_inputs:
                gradient = gradient @ self.layers[i][:-1].T
        return gradients, gradient


class Adam:
    """Kingma and Ba's optimiser. It updates the given arrays in place."""

    def __init__(self, parameters: Sequence[np.ndarray]) -> None:
        self.parameters = parameters
        self.means = [np.zeros_like(parameter) for parameter in parameters]
        self.squares = [np.zeros_like(parameter) for parameter in parameters]
        self.steps = 0

    def step(self, gradients: Sequence[np.ndarray], rate: float) -> None:
        self.steps += 1
        unbiased = float(rate * (1 - 0.99**self.steps) ** 0.5 / (1 - 0.9**self.steps))
        for parameter, gradient, mean, square in zip(self.parameters, gradients, self.means, self.squares, strict=True):
            # The tiny offsets keep an idle unit's moments out of the slow subnormal range.
            mean += 0.1 * (gradient - mean + 1e-20)
            square += 0.01 * (gradient * gradient - square + 1e-20)
            parameter -= unbiased * mean / (np.sqrt(square) + 1e-8)


def probabilities(logits: np.ndarray) -> np.ndarray:
    """Softmax along rows, of logits in bits."""
    weights = np.exp2(np.maximum(logits - logits.max(axis=1, keepdims=True), -40))
    return weights / weights.sum(axis=1, keepdims=True)
