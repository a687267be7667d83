"""Prints respline's times beside its peers', as Markdown tables. It fails if any result disagrees."""

import argparse
import os
from importlib.metadata import version

import engines
import images
import streaming
import tables
import training

PEERS = ["jax", "torch", "ninja", "snakemake", "dvc", "pandas", "polars"]
PARTS = {
    "training": training.compare,
    "images": images.compare,
    "engine": engines.compare,
    "streaming": streaming.compare,
    "tables": tables.compare,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=PARTS)
    part = parser.parse_args().part
    peers = ", ".join(f"{name} {version(name)}" for name in PEERS)
    print(f"{os.cpu_count()} cores; {peers}\n")
    for name, compare in PARTS.items():
        if part in (None, name):
            compare()


if __name__ == "__main__":
    main()
