"""Prints respline's times beside its peers', as Markdown tables. It fails if any result disagrees."""

import argparse
import os
from importlib.metadata import version

import engines
import training


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["training", "engine"])
    part = parser.parse_args().part
    peers = ", ".join(f"{name} {version(name)}" for name in ["jax", "torch", "ninja", "snakemake", "dvc"])
    print(f"{os.cpu_count()} cores; {peers}\n")
    if part != "engine":
        training.compare()
    if part != "training":
        engines.compare()


if __name__ == "__main__":
    main()
