"""A 784-256-10 network on Fashion-MNIST, in f32, by Adam on batches of 128, from the same starting weights."""

import gzip
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from ours import Project, figure, header, row
from safetensors.numpy import load_file

# Debian's package dataset-fashion-mnist puts the files here.
FOLDER = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
FILES = {
    "images": "train-images-idx3-ubyte.gz",
    "labels": "train-labels-idx1-ubyte.gz",
    "test_images": "t10k-images-idx3-ubyte.gz",
    "test_labels": "t10k-labels-idx1-ubyte.gz",
}
POINTS = 60_000
BATCH = 128
EPOCHS = 10
RATE = 1e-3
SEEDS = range(3)
# Each tool shuffles in its own way, which moves one run's accuracy by about half of this.
ACCURACY_GAP = 0.01
# For JAX's time over respline's.
AIM = 1.2

# From the starting weights and each epoch's order of the points to the classes of the test images.
Trainer = Callable[[list[Any], list[Any]], Any]


@dataclass
class Images:
    x: Any
    labels: Any
    test_x: Any
    test_labels: Any


def read_images() -> Images:
    def read(name: str, header_bytes: int) -> Any:
        return np.frombuffer(gzip.decompress((FOLDER / FILES[name]).read_bytes()), np.uint8, offset=header_bytes)

    x, test_x = (read(name, 16).reshape(-1, 784) / np.float32(255) for name in ["images", "test_images"])
    labels, test_labels = (read(name, 8).astype(np.int64) for name in ["labels", "test_labels"])
    return Images(x, labels, test_x, test_labels)


def in_torch(images: Images, compiled: bool) -> Trainer:
    import torch

    x, labels, test_x = map(torch.tensor, [images.x, images.labels, images.test_x])

    def forward(weights: list[Any], x: Any) -> Any:
        hidden = torch.nn.functional.linear(x, weights[0], weights[1]).relu()
        return torch.nn.functional.linear(hidden, weights[2], weights[3])

    def loss(weights: list[Any], batch: Any) -> Any:
        return torch.nn.functional.cross_entropy(forward(weights, x[batch]), labels[batch])

    chosen_loss = torch.compile(loss, dynamic=False, fullgraph=True) if compiled else loss

    def train(start: list[Any], orders: list[Any]) -> Any:
        torch.set_num_threads(os.cpu_count() or 1)
        weights = [torch.tensor(array, requires_grad=True) for array in start]
        optimizer = torch.optim.Adam(weights, lr=RATE, fused=True)
        for order in orders:
            for batch in torch.tensor(order).split(BATCH):
                optimizer.zero_grad()
                chosen_loss(weights, batch).backward()
                optimizer.step()
        return forward(weights, test_x).argmax(1).numpy()

    return train


def in_jax(images: Images) -> Trainer:
    """An epoch is one compiled function."""
    import jax
    import jax.numpy as jnp

    def forward(weights: list[Any], x: Any) -> Any:
        return jax.nn.relu(x @ weights[0] + weights[1]) @ weights[2] + weights[3]

    def loss(weights: list[Any], x: Any, labels: Any) -> Any:
        return -jnp.take_along_axis(jax.nn.log_softmax(forward(weights, x)), labels[:, None], 1).mean()

    def epoch(state: Any, order: Any, x: Any, labels: Any) -> Any:
        def step(state: Any, batch: Any) -> Any:
            t, weights, first, second = state
            gradients = jax.grad(loss)(weights, x[batch], labels[batch])
            first = [0.9 * m + 0.1 * g for m, g in zip(first, gradients)]
            second = [0.999 * v + 0.001 * g * g for v, g in zip(second, gradients)]
            c1, c2 = 1 / (1 - 0.9**t), 1 / (1 - 0.999**t)
            weights = [w - RATE * c1 * m / (jnp.sqrt(c2 * v) + 1e-8) for w, m, v in zip(weights, first, second)]
            return (t + 1, weights, first, second), None

        whole = POINTS // BATCH * BATCH
        state = jax.lax.scan(step, state, order[:whole].reshape(-1, BATCH))[0]
        return step(state, order[whole:])[0]

    compiled = jax.jit(epoch)
    x, labels = jnp.array(images.x), jnp.array(images.labels)

    def train(start: list[Any], orders: list[Any]) -> Any:
        weights = [jnp.array(array.T) for array in start]
        zeros = [jnp.zeros_like(array) for array in weights]
        state = jnp.float32(1), weights, zeros, zeros
        for order in orders:
            state = compiled(state, order, x, labels)
        return np.array(forward(state[1], images.test_x).argmax(1))

    return train


def stages(seed: int, epochs: int) -> dict[str, Any]:
    network = {"model": "deep", "layers": 1, "width": 256, "outer_init": "pytorch", "seed": seed, "precision": "f32"}
    descent = {"loss": "cross-entropy", "optimizer": "adam", "lr": RATE, "batch_size": BATCH}
    stop = {"max_steps": epochs * len(range(0, POINTS, BATCH))}
    return {
        "images": {"uses": "mnist", "with": {name: str(FOLDER / file) for name, file in FILES.items()}},
        "network": {"uses": "train", "inputs": {"data": "images"}, "with": network | descent | {"stop": stop}},
        "errors": {"uses": "errors", "inputs": {"data": "images", "network": "network"}},
    }


def compare() -> None:
    images = read_images()
    peers = {"JAX": in_jax(images), "PyTorch": in_torch(images, False), "`torch.compile`": in_torch(images, True)}
    results: dict[str, list[tuple[float, float]]] = {name: [] for name in ["respline", *peers]}
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        for seed in SEEDS:
            project.run(stages(seed, 0))
            project.call("export", "network", "start", "--force")
            saved = load_file(project.folder / "start" / "weights.safetensors")
            start = [saved[f"{layer}.{part}"].astype(np.float32) for layer in "01" for part in ["weight", "bias"]]
            seconds = project.run(stages(seed, EPOCHS))
            project.call("run", "errors")
            results["respline"].append((seconds, project.call("show", "errors")[0]["accuracy"]))
            random = np.random.default_rng(seed)
            orders = [random.permutation(POINTS) for _ in range(EPOCHS)]
            for name, train in peers.items():
                # The first epoch compiles, and is not timed.
                train(start, orders[:1])
                began = time.perf_counter()
                classes = train(start, orders)
                results[name].append((time.perf_counter() - began, float(np.mean(classes == images.test_labels))))

    header("Fashion-MNIST", "Seconds", "over respline's", "Aim", "Test accuracy")
    seconds_of = {name: min(seconds for seconds, _ in runs) for name, runs in results.items()}
    accuracies = {name: statistics.mean(accuracy for _, accuracy in runs) for name, runs in results.items()}
    for name, seconds in seconds_of.items():
        ratio = f"{figure(seconds / seconds_of['respline'])}×"
        row(name, figure(seconds), ratio, f"{AIM}×" if name == "JAX" else "", f"{accuracies[name]:.2%}")
    print()
    if max(accuracies.values()) - min(accuracies.values()) > ACCURACY_GAP:
        raise SystemExit("the accuracies differ")
