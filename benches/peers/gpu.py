"""Checks respline's results on a GPU against its own on the CPU, and times both beside PyTorch on that GPU.

It needs a respline built with `--features cuda` on the PATH, and torch, numpy and safetensors.
"""

import argparse
import math
import tempfile
from pathlib import Path
from typing import Any

from networks import in_torch
from ours import Project, figure, header, row
from training import CASES, CHECKED_STEPS, TOLERANCE, checked_gap, per_step, problem_of

STEPS = 1000
# The options that `CASES` leaves out. Each is a change to a deep network on a dataset with classes.
OPTIONS: list[dict[str, Any]] = [
    {"optimizer": "momentum", "weight_decay": 0.01},
    {"optimizer": "adam", "loss": "cross-entropy", "batch_size": 16},
    {"loss": "huber", "schedule": "cosine"},
    {"loss": "mae", "schedule": "plateau"},
    {"residual": True, "norm": "layer"},
    {"precision": "f32"},
    {"model": "asi", "trace": {"every": 10}},
    *({"activation": name} for name in ["leaky-relu", "elu", "sigmoid", "shifted-relu", "exp-quarter"]),
]
ON_DIGITS = {
    "model": "shallow",
    "width": 300,
    "bias": False,
    "init": {"w": {"normal": 1}, "a": {"normal": 1}},
    "inner_scale": "fan-in",
    "outer_scale": "width",
    "optimizer": "adam",
    "lr": 0.01,
    "schedule": "linear",
    "stop": {"max_steps": 100},
}


def compare(cpu: Project, gpu: Project, device: str) -> None:
    header("µs a step", "respline, CPU", "respline, GPU", "PyTorch, GPU", "Largest gap")
    for name, parameters, *_ in CASES:
        problem, on_gpu = problem_of(cpu, parameters), parameters | {"backend": "candle"}
        peers = [in_torch(problem, layout, 1, device) for layout in [True, False]]
        cpu.train(parameters, CHECKED_STEPS)
        gpu.train(on_gpu, CHECKED_STEPS)
        results = [gpu.points("y"), *(train(CHECKED_STEPS) for train in peers)]
        gap = max(checked_gap(cpu.points("y"), result, name) for result in results)
        steps = min(STEPS, 10_000_000 // parameters["width"])
        times = [cpu.train(parameters, steps) / steps, gpu.train(on_gpu, steps) / steps, min(map(per_step, peers))]
        row(name, *(figure(1e6 * seconds) for seconds in times), f"{gap:.0e}")

    losses, times = [], []
    for project in [cpu, gpu]:
        stages: dict[str, Any] = {
            "images": {"uses": "mnist", "with": {"samples": 200, "pool": 4, "normalize": True}},
            "network": {"uses": "train", "inputs": {"data": "images"}, "with": ON_DIGITS},
            "errors": {"uses": "errors", "inputs": {"data": "images", "network": "network"}},
        }
        times.append(project.run(stages) / 100)
        losses.append([project.call("show", "errors")[0][name] for name in ["train_loss", "validation_error"]])
    gap = checked_gap(losses[0], losses[1], "MNIST")
    row("MNIST, width 300", *(figure(1e6 * seconds) for seconds in times), "", f"{gap:.0e}")


def compare_options(cpu: Project, gpu: Project) -> None:
    header("100 steps on three inputs and three classes", "Largest gap")
    points = [(math.sin(i), math.cos(2 * i), math.sin(3 * i), "abc"[i % 3]) for i in range(60)]
    table = "".join(",".join(map(str, line)) + "\n" for line in [("p", "q", "r", "y"), *points])
    usual = {"model": "deep", "width": 64, "inner_scale": "fan-in", "lr": 0.003, "stop": {"max_steps": 100}}
    for option in OPTIONS:
        stages: dict[str, Any] = {
            "data": {"uses": "dataset", "with": {"file": "points.csv", "x": ["p", "q", "r"], "classes": True}},
            "network": {"uses": "train", "inputs": {"data": "data"}, "with": usual | option},
        }
        for project in [cpu, gpu]:
            (project.folder / "points.csv").write_text(table)
            project.run(stages)
        if gpu.call("show", "network")[0]["kernel"] != "candle":
            raise SystemExit(f"{option} did not run through candle")
        tolerance = 1e-4 if option.get("precision") == "f32" else TOLERANCE
        row(option, f"{checked_gap(cpu.points('y1'), gpu.points('y1'), str(option), tolerance):.0e}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", nargs="?", default="cuda")
    device = parser.parse_args().device
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        cpu, gpu = Project(Path(first)), Project(Path(second), ("--device", device))
        compare_options(cpu, gpu)
        print()
        compare(cpu, gpu, device)


if __name__ == "__main__":
    main()
