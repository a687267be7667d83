"""The same training in JAX and in PyTorch, in f64."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

# From a number of steps to the predictions at the points after them.
Trainer = Callable[[int], list[float]]
# The weights, and Adam's two moments.
State = tuple[list[Any], list[Any], list[Any]]


@dataclass
class Problem:
    x: list[float]
    y: list[float]
    # NumPy arrays: w, b and a with ASI's twins appended, or each layer's weight and bias.
    weights: list[Any]
    activation: str
    adam: bool
    rate: float


def forward(weights: list[Any], x: Any, activate: Callable[[Any], Any], units_last: bool) -> Any:
    """The hidden values are laid out as [point, unit] or [unit, point]. Which is faster depends on the case."""
    if len(weights) == 3:
        w, b, a = weights
        f = activate(x[:, None] * w + b) @ a if units_last else a @ activate(w[:, None] * x + b[:, None])
        return f / math.sqrt(2)
    h = x[:, None] if units_last else x[None, :]
    for i in range(0, len(weights), 2):
        h = activate(h) if i > 0 else h
        h = h @ weights[i].T + weights[i + 1] if units_last else weights[i] @ h + weights[i + 1][:, None]
    return h.reshape(-1)


def start_state(problem: Problem, weights: list[Any], zeros_like: Callable[[Any], Any]) -> State:
    first, second = ([zeros_like(array) for array in weights if problem.adam] for _ in range(2))
    return weights, first, second


def descend(problem: Problem, t: Any, state: State, gradients: list[Any]) -> State:
    """The step that follows `t` others."""
    weights, first, second = state
    directions = gradients
    if problem.adam:
        first = [0.9 * m + 0.1 * g for m, g in zip(first, gradients)]
        second = [0.999 * v + 0.001 * g * g for v, g in zip(second, gradients)]
        c1, c2 = 1 / (1 - 0.9 ** (t + 1.0)), 1 / (1 - 0.999 ** (t + 1.0))
        directions = [c1 * m / ((c2 * v) ** 0.5 + 1e-8) for m, v in zip(first, second)]
    return [w - problem.rate * d for w, d in zip(weights, directions)], first, second


def in_jax(problem: Problem, units_last: bool) -> Trainer:
    """The whole loop is inside one compiled function."""
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    x, y, start = jnp.array(problem.x), jnp.array(problem.y), [jnp.array(array) for array in problem.weights]
    activations = {"relu": jax.nn.relu, "tanh": jnp.tanh, "gelu": lambda z: jax.nn.gelu(z, approximate=False)}
    activate = activations[problem.activation]
    gradient = jax.grad(lambda weights: jnp.mean((forward(weights, x, activate, units_last) - y) ** 2))

    def step(t: Any, state: State) -> State:
        return descend(problem, t, state, gradient(state[0]))

    def train(weights: list[Any], steps: Any) -> Any:
        state = jax.lax.fori_loop(0, steps, step, start_state(problem, weights, jnp.zeros_like))
        return forward(state[0], x, activate, units_last)

    compiled = jax.jit(train)
    return lambda steps: list(compiled(start, steps).tolist())


def in_torch(problem: Problem, units_last: bool, threads: int, device: str = "cpu", compiled: bool = False) -> Trainer:
    """When `compiled`, a step is one graph: the gradient, by `torch.func`, and the update."""
    import torch

    x, y = (torch.tensor(values, dtype=torch.float64, device=device) for values in [problem.x, problem.y])
    activate = {"relu": torch.relu, "tanh": torch.tanh, "gelu": torch.nn.functional.gelu}[problem.activation]

    def loss(weights: list[Any]) -> Any:
        return torch.nn.functional.mse_loss(forward(weights, x, activate, units_last), y)

    def train(steps: int) -> list[float]:
        torch.set_num_threads(threads)
        weights = [torch.tensor(array, device=device, requires_grad=True) for array in problem.weights]
        optimizer = (torch.optim.Adam if problem.adam else torch.optim.SGD)(weights, lr=problem.rate, fused=True)
        for _ in range(steps):
            optimizer.zero_grad()
            loss(weights).backward()
            optimizer.step()
        return list(forward(weights, x, activate, units_last).tolist())

    def step(t: Any, state: State) -> State:
        return descend(problem, t, state, torch.func.grad(loss)(state[0]))

    def train_compiled(steps: int) -> list[float]:
        torch.set_num_threads(threads)
        weights = [torch.tensor(array, device=device) for array in problem.weights]
        state = start_state(problem, weights, torch.zeros_like)
        for t in torch.arange(steps, dtype=torch.float64, device=device).split(1) if problem.adam else [None] * steps:
            state = compiled_step(t, state)
        return list(forward(state[0], x, activate, units_last).tolist())

    # Every case compiles the same function anew.
    torch._dynamo.config.recompile_limit = 1000
    compiled_step = torch.compile(step, dynamic=False, fullgraph=True)
    return train_compiled if compiled else train
