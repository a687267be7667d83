"""Trains on a CSV file of x and y, as config.toml says, and writes to results/."""

import argparse
import json
import signal
import sys
import threading
import tomllib
from pathlib import Path
from typing import Any

import numpy as np

from tinynet.model import Array, initial_weights, loss_and_gradient

SAVE_EVERY = 2000


def save(folder: Path, step: int, state: Array) -> None:
    # A kill during the write must not spoil the last checkpoint.
    np.savez(folder / "draft.npz", step=step, state=state)
    (folder / "draft.npz").replace(folder / "state.npz")


def start(folder: Path | None, config: dict[str, Any]) -> tuple[int, Array]:
    """The steps that are done, and the weights stacked with Adam's two averages."""
    if folder and (folder / "state.npz").exists():
        saved = np.load(folder / "state.npz")
        print(f"resuming after step {saved['step']}")
        return int(saved["step"]), saved["state"]
    weights = initial_weights(config["model"]["units"], config["train"]["seed"])
    return 0, np.stack([weights, 0 * weights, 0 * weights])


def train(x: Array, y: Array, config: dict[str, Any], checkpoint: Path | None) -> Array:
    lr, steps = config["train"]["lr"], config["train"]["steps"]
    asked_to_stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: asked_to_stop.set())
    done, state = start(checkpoint, config)
    weights: Array = state[0]
    mean, square = state[1], state[2]
    for step in range(done + 1, steps + 1):
        loss, gradient = loss_and_gradient(weights, x, y)
        mean += 0.1 * (gradient - mean)
        square += 0.001 * (gradient**2 - square)
        weights -= lr * (mean / (1 - 0.9**step)) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
        must_stop = asked_to_stop.is_set()
        if must_stop or step % SAVE_EVERY == 0:
            print(f"step {step}: loss {loss:.5f}")
            if checkpoint:
                save(checkpoint, step, state)
        if must_stop:
            sys.exit("stopped")
    return weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--checkpoint", type=Path, help="a folder to save to and resume from")
    args = parser.parse_args()
    config = tomllib.loads(Path("config.toml").read_text())

    x, y = np.loadtxt(args.data, delimiter=",", skiprows=1, unpack=True)
    held_out = np.arange(len(x)) % 4 == 2
    weights = train(x[~held_out], y[~held_out], config, args.checkpoint)
    metrics = {
        "lr": config["train"]["lr"],
        "steps": config["train"]["steps"],
        "train_loss": loss_and_gradient(weights, x[~held_out], y[~held_out])[0],
        "validation_loss": loss_and_gradient(weights, x[held_out], y[held_out])[0],
    }
    results = Path("results")
    results.mkdir(exist_ok=True)
    (results / "metrics.json").write_text(json.dumps(metrics))
    np.save(results / "weights.npy", weights)


if __name__ == "__main__":
    main()
