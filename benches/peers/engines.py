"""Trivial commands and a gather, two at a time, from an empty folder and with nothing to do."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

from ours import figure, header, row

# `print` would round a large sum to six digits.
SUM = """awk '{s += $1} END {printf "%.0f", s}'"""


def respline(folder: Path, tasks: int) -> list[str]:
    stages = {
        "square": {"cmd": "echo $((i * i)) > $out/value", "matrix": {"i": f"0..{tasks}"}},
        "total": {
            "cmd": f"find $squares -name value | xargs cat | {SUM} > $out/total",
            "inputs": {"squares": "square"},
            "gather": "all",
            "publish": "result",
        },
    }
    (folder / "pipeline.yaml").write_text(json.dumps({"stages": stages}))
    return ["respline", "run", "-j", "2"]


def ninja(folder: Path, tasks: int) -> list[str]:
    lines = ["rule square", "  command = echo $$(($i * $i)) > $out"]
    lines += ["rule total", f"  command = find squares -type f | xargs cat | {SUM.replace('$', '$$')} > $out"]
    lines += [f"build squares/{i}: square\n  i = {i}" for i in range(tasks)]
    lines += ["build result/total: total " + " ".join(f"squares/{i}" for i in range(tasks))]
    (folder / "build.ninja").write_text("\n".join(lines) + "\n")
    return ["ninja", "-j", "2"]


def snakemake(folder: Path, tasks: int) -> list[str]:
    total = "cat {input} | " + SUM.replace("{", "{{").replace("}", "}}") + " > {output}"
    lines = ["rule total:", f"  input: expand('squares/{{i}}', i=range({tasks}))", "  output: 'result/total'"]
    lines += [f"  shell: {total!r}", "rule square:", "  output: 'squares/{i}'"]
    lines += ["  shell: 'echo $(({wildcards.i} * {wildcards.i})) > {output}'"]
    (folder / "Snakefile").write_text("\n".join(lines) + "\n")
    return ["snakemake", "--cores", "2", "--scheduler", "greedy", "--quiet", "all"]


def dvc(folder: Path, tasks: int) -> list[str]:
    """DVC runs one stage at a time."""
    square = {"cmd": "echo $((${item} * ${item})) > squares/${item}", "outs": ["squares/${item}"]}
    inputs = [f"squares/{i}" for i in range(tasks)]
    total = {"cmd": f"cat squares/* | {SUM} > result/total", "deps": inputs, "outs": ["result/total"]}
    stages = {"square": {"foreach": list(range(tasks)), "do": square}, "total": total}
    for name in ["squares", "result"]:
        (folder / name).mkdir()
    return start_dvc(folder, stages)


def start_dvc(folder: Path, stages: dict[str, Any]) -> list[str]:
    (folder / "dvc.yaml").write_text(json.dumps({"stages": stages}))
    measure(folder, ["dvc", "init", "--no-scm"])
    measure(folder, ["dvc", "config", "core.check_update", "false"])
    return ["dvc", "repro", "--quiet"]


class Usage(NamedTuple):
    seconds: float
    peak_bytes: int
    """Of its largest process."""
    cpu_seconds: float


def measure(folder: Path, command: list[str]) -> Usage:
    environment = os.environ | {"DVC_NO_ANALYTICS": "1"}
    with tempfile.NamedTemporaryFile("r") as report:
        # A child of this large process would start with its high-water mark, so `time` comes between.
        watched = ["time", "--format=%M %U %S", f"--output={report.name}", *command]
        start = time.perf_counter()
        done = subprocess.run(watched, cwd=folder, env=environment, capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - start
        if done.returncode != 0:
            raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
        kilobytes, user, system = report.read().split()
        return Usage(seconds, 1024 * int(kilobytes), float(user) + float(system))


def compare() -> None:
    header("Seconds", "Tasks", "Cold", "over respline's", "Nothing to do", "over respline's")
    ours = (0.0, 0.0)
    runs = [(respline, 1000, 3), (ninja, 1000, 3), (snakemake, 1000, 1), (respline, 200, 3), (dvc, 200, 1)]
    runs += [(respline, 100_000, 1), (ninja, 100_000, 1)]
    # The folders are removed only at the end, as a file system that has just freed many files is slow to make more.
    with tempfile.TemporaryDirectory() as scratch:
        for tool, tasks, repeats in runs:
            colds = []
            for _ in range(repeats):
                folder = Path(tempfile.mkdtemp(dir=scratch))
                command = tool(folder, tasks)
                colds.append(measure(folder, command).seconds)
            cold, cached = min(colds), min(measure(folder, command).seconds for _ in range(2 + 3 * repeats))
            if float((folder / "result/total").read_text()) != sum(i * i for i in range(tasks)):
                raise SystemExit(f"{tool.__name__} gave a wrong total")
            ours = (cold, cached) if tool is respline else ours
            ratios = [f"{figure(theirs / own)}×" for theirs, own in zip([cold, cached], ours)]
            row(tool.__name__, f"{tasks:,}", figure(cold), ratios[0], figure(cached), ratios[1])
    print()
