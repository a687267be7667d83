"""Time per step of training on ten points, from the same starting weights."""

import itertools
import os
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from networks import Problem, Trainer, in_jax, in_torch
from ours import Project, figure, header, row
from safetensors.numpy import load_file

REPEATS = 3
CHECKED_STEPS = 10
TOLERANCE = 1e-9
LEAP_TOLERANCE = 1e-5
LEAPT_STEPS = 100_000
AUTHORS_DEEP = {"model": "deep", "width": 500, "layers": [2, 3, 2], "outer_init": "pytorch", "lr": 1e-4}

# The name, the parameters of `train`, the steps that respline is timed over, and the ratio that we aim at.
CASES: list[tuple[str, dict[str, Any], int, int]] = [
    ("ReLU, width 100", {"width": 100}, 1_000_000, 10),
    ("ReLU, width 1,000", {"width": 1000}, 1_000_000, 100),
    ("ReLU, width 10,000", {"width": 10_000}, 1_000_000, 3000),
    ("ReLU, width 1,000,000", {"width": 1_000_000}, 100_000, 100_000),
    *(
        (f"{name}, width {width:,}", parameters | {"width": width}, 60_000_000 // width, 5)
        for name, parameters in list[tuple[str, dict[str, Any]]](
            [("Adam", {"optimizer": "adam"}), ("tanh", {"activation": "tanh"}), ("GELU", {"activation": "gelu"})]
        )
        for width in [1000, 10_000]
    ),
    ("deep, 500 units", {"model": "deep", "width": 500, "lr": 1e-5}, 30_000, 2),
    ("deep, 143, 214 and 143", AUTHORS_DEEP, 10_000, 8),
]


def problem_of(project: Project, parameters: dict[str, Any]) -> Problem:
    project.train(parameters, 0)
    project.call("export", "network", "start", "--force")
    saved = load_file(project.folder / "start" / "weights.safetensors")
    if "w" in saved:
        weights = [np.append(saved[name], sign * saved[f"{name}_twin"]) for name, sign in zip("wba", [1, 1, -1])]
    else:
        layers = sorted({name.split(".")[0] for name in saved})
        weights = [saved[f"{layer}.{part}"] for layer in layers for part in ["weight", "bias"]]
    activation, adam = parameters.get("activation", "relu"), parameters.get("optimizer") == "adam"
    rate = parameters.get("lr", 1 / parameters["width"])
    return Problem(project.points("x"), project.points("target"), weights, activation, adam, rate)


def checked_gap(ours: list[float], theirs: list[float], what: str, tolerance: float = TOLERANCE) -> float:
    gap = float(np.abs(np.subtract(ours, theirs)).max())
    if not gap < tolerance:
        raise SystemExit(f"{what}: the predictions differ by {gap}")
    return gap


def per_step(train: Trainer) -> float:
    """The best of a few runs of at least a third of a second, after one that compiles."""

    def timed(steps: int) -> float:
        start = time.perf_counter()
        train(steps)
        return time.perf_counter() - start

    steps = 4
    while (seconds := timed(steps)) < 0.3:
        steps *= max(2, min(30, int(0.4 / seconds)))
    return min(seconds, *(timed(steps) for _ in range(REPEATS - 1))) / steps


def compare() -> None:
    compare_leaps(compare_steps())


def compare_steps() -> dict[str, float]:
    """Returns the fastest peer's seconds for a step of each case."""
    fastest = {}
    header("µs a step", "respline", "on one core", "JAX", "PyTorch", "compiled", "Ratio", "Aim", "Largest gap")
    for name, parameters, steps, aim in CASES:
        with tempfile.TemporaryDirectory() as folder:
            project = Project(Path(folder))
            problem = problem_of(project, parameters)
            project.train(parameters, CHECKED_STEPS)
            expected = project.points("y")
            layouts, threads = [True, False], {1, os.cpu_count() or 1}
            peers = [
                [in_jax(problem, layout) for layout in layouts],
                [in_torch(problem, layout, count) for layout in layouts for count in threads],
                [in_torch(problem, layout, max(threads), compiled=True) for layout in layouts],
            ]
            gap = max(checked_gap(expected, train(CHECKED_STEPS), name) for variants in peers for train in variants)
            theirs = [min(map(per_step, variants)) for variants in peers]
            ours = [
                min(project.train(parameters, steps, *flags) for _ in range(REPEATS)) / steps
                for flags in [[], ["-j", "1"]]
            ]
        times = (figure(1e6 * seconds) for seconds in ours + theirs)
        row(name, *times, f"{figure(min(theirs) / ours[0])}×", f"{aim:,}×", f"{gap:.0e}")
        fastest[name] = min(theirs)
    print()
    return fastest


def compare_leaps(fastest: dict[str, float]) -> None:
    header("Leaps, width 10,000", "10⁵ steps, s", "Fastest peer", "Ratio", "Gap to plain steps", "10⁹ steps, s")
    for name, function in itertools.product(["tanh", "GELU"], ["sine", "square"]):
        plain = {"width": 10_000, "activation": name.lower()}
        leaps = plain | {"backend": "leap"}
        with tempfile.TemporaryDirectory() as folder:
            project = Project(Path(folder))
            project.train(plain, LEAPT_STEPS, function=function)
            expected = project.points("y", "grid")
            ours = min(project.train(leaps, LEAPT_STEPS, function=function) for _ in range(REPEATS))
            gap = checked_gap(project.points("y", "grid"), expected, name, LEAP_TOLERANCE)
            billion = min(project.train(leaps, 10**9, function=function) for _ in range(REPEATS))
        theirs = LEAPT_STEPS * fastest[f"{name}, width 10,000"]
        times = [figure(ours), figure(theirs), f"{figure(theirs / ours)}×"]
        row(f"{name} on `{function}`", *times, f"{gap:.0e}", figure(billion))
    print()
