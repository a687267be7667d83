"""The network: f(x) = sum over units of a * tanh(w * x + b)."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]


def initial_weights(units: int, seed: int) -> Array:
    """The rows are w, b and a."""
    scales = np.array([[2.0], [2.0], [units**-0.5]])
    weights: Array = scales * np.random.default_rng(seed).standard_normal((3, units))
    return weights


def predict(weights: Array, x: Array) -> Array:
    w, b, a = weights
    values: Array = np.tanh(np.outer(x, w) + b) @ a
    return values


def loss_and_gradient(weights: Array, x: Array, y: Array) -> tuple[float, Array]:
    """Of the mean squared error."""
    w, b, a = weights
    hidden = np.tanh(np.outer(x, w) + b)
    residual = hidden @ a - y
    inner = np.outer(residual, a) * (1 - hidden**2)
    gradient = np.stack([x @ inner, inner.sum(axis=0), residual @ hidden]) * 2 / len(x)
    return float(np.mean(residual**2)), gradient
