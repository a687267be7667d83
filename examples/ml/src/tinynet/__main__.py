"""Trains on a CSV file of x and y, and writes metrics.json and weights.npy."""

import argparse
import json
import signal
import sys
import threading
from pathlib import Path

import numpy as np

from tinynet.model import Array, initial_weights, loss_and_gradient

SAVE_EVERY = 2000


def save(folder: Path, step: int, state: Array) -> None:
    # A kill during the write must not spoil the last checkpoint.
    np.savez(folder / "draft.npz", step=step, state=state)
    (folder / "draft.npz").replace(folder / "state.npz")


def start(folder: Path | None, seed: int) -> tuple[int, Array]:
    """The steps that are done, and the weights stacked with Adam's two averages."""
    if folder and (folder / "state.npz").exists():
        saved = np.load(folder / "state.npz")
        print(f"resuming after step {saved['step']}")
        return int(saved["step"]), saved["state"]
    weights = initial_weights(seed)
    return 0, np.stack([weights, 0 * weights, 0 * weights])


def train(x: Array, y: Array, args: argparse.Namespace) -> Array:
    asked_to_stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: asked_to_stop.set())
    done, state = start(args.checkpoint, args.seed)
    weights: Array = state[0]
    mean, square = state[1], state[2]
    for step in range(done + 1, args.steps + 1):
        loss, gradient = loss_and_gradient(weights, x, y)
        mean += 0.1 * (gradient - mean)
        square += 0.001 * (gradient**2 - square)
        weights -= args.lr * (mean / (1 - 0.9**step)) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
        must_stop = asked_to_stop.is_set()
        if must_stop or step % SAVE_EVERY == 0:
            print(f"step {step}: loss {loss:.5f}")
            if args.checkpoint:
                save(args.checkpoint, step, state)
        if must_stop:
            sys.exit("stopped")
    return weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--lr", type=float, required=True)
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--checkpoint", type=Path)
    args = parser.parse_args()

    x, y = np.loadtxt(args.data, delimiter=",", skiprows=1, unpack=True)
    held_out = np.arange(len(x)) % 4 == 2
    weights = train(x[~held_out], y[~held_out], args)
    metrics = {
        "lr": args.lr,
        "steps": args.steps,
        "train_loss": loss_and_gradient(weights, x[~held_out], y[~held_out])[0],
        "validation_loss": loss_and_gradient(weights, x[held_out], y[held_out])[0],
    }
    (args.out / "metrics.json").write_text(json.dumps(metrics))
    np.save(args.out / "weights.npy", weights)


if __name__ == "__main__":
    main()
