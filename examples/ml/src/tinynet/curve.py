"""Writes the trained network's values on a grid to results/curve.csv."""

import tomllib
from pathlib import Path

import numpy as np

from tinynet.model import predict


def main() -> None:
    config = tomllib.loads(Path("config.toml").read_text())["predict"]
    start, end = config["range"]
    x = np.linspace(start, end, config["points"])
    y = predict(np.load("results/weights.npy"), x)
    rows = np.column_stack([x, y])
    np.savetxt("results/curve.csv", rows, fmt="%.6g", delimiter=",", header="x,y", comments="")


if __name__ == "__main__":
    main()
