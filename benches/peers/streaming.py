"""One large input, an output over eight times its size, and four commands that read all of that."""

import json
import os
import random
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from engines import Usage, measure, start_dvc
from ours import figure, header, row

INPUT_MB = 600
OUTPUT_MB = 5000
CONSUMERS = 4

Tool = Callable[[Path, int], list[str]]


def expand(size: int) -> str:
    """A command that prints `size` bytes, by repeating the input."""
    return f"(for _ in 1 2 3 4 5 6 7 8 9; do cat input || true; done) | head -c {size}"


def respline(folder: Path, size: int, publish: bool = False) -> list[str]:
    big = {"files": ["input"], "cmd": f"{expand(size)} > $out/big"} | ({"publish": "data"} if publish else {})
    count = {"inputs": {"a": "big"}, "matrix": {"i": f"0..{CONSUMERS}"}, "publish": "result"}
    stages = {"big": big, "count": count | {"cmd": "wc -l < $a/big > $out/lines"}}
    (folder / "pipeline.yaml").write_text(json.dumps({"stages": stages}))
    return ["respline", "run", "-j", "2"]


def respline_publishing(folder: Path, size: int) -> list[str]:
    """Like DVC, it leaves the large output both in the cache and in the project."""
    return respline(folder, size, publish=True)


def snakemake(folder: Path, size: int) -> list[str]:
    lines = ["rule all:", f"  input: expand('result/{{i}}', i=range({CONSUMERS}))"]
    lines += ["rule big:", "  input: 'input'", "  output: 'big'", f"  shell: '{expand(size)} > big'"]
    lines += ["rule count:", "  input: 'big'", "  output: 'result/{i}'", "  shell: 'wc -l < big > {output}'"]
    (folder / "Snakefile").write_text("\n".join(lines) + "\n")
    return ["snakemake", "--cores", "2", "--scheduler", "greedy", "--quiet", "all"]


def dvc(folder: Path, size: int) -> list[str]:
    big = {"cmd": f"{expand(size)} > big", "deps": ["input"], "outs": ["big"]}
    count = {"cmd": "wc -l < big > result/${item}", "deps": ["big"], "outs": ["result/${item}"]}
    (folder / "result").mkdir()
    return start_dvc(folder, {"big": big, "count": {"foreach": list(range(CONSUMERS)), "do": count}})


def trial(tool: Tool, scale: float) -> tuple[Usage, Usage]:
    """A cold run, and the best of three with nothing to do."""
    size = round(OUTPUT_MB * scale) * 10**6
    with tempfile.TemporaryDirectory() as name:
        folder, generator = Path(name), random.Random(0)
        with (folder / "input").open("wb") as file:
            for _ in range(round(INPUT_MB * scale)):
                file.write(generator.randbytes(10**6))
        expected = int(subprocess.check_output(f"{expand(size)} | wc -l", shell=True, cwd=folder))
        command = tool(folder, size)
        # No tool should pay for writing out what the one before it left in memory.
        os.sync()
        cold = measure(folder, command)
        cached = min(measure(folder, command) for _ in range(3))
        counts = [int(path.read_text()) for path in (folder / "result").rglob("*") if path.is_file()]
        if counts != [expected] * CONSUMERS:
            raise SystemExit(f"{tool.__name__} counted {counts}, not {expected}")
    return cold, cached


def compare() -> None:
    header("Tool", "Input, MB", "Output, MB", "Cold, s", "Peak memory, MB", "Nothing to do, s")
    trials: list[tuple[Tool, float]] = [(respline, 0.1), (respline, 1), (respline_publishing, 1), (dvc, 1)]
    for tool, scale in [*trials, (snakemake, 1)]:
        cold, cached = trial(tool, scale)
        figures = [INPUT_MB * scale, OUTPUT_MB * scale, cold.seconds, cold.peak_bytes / 1e6, cached.seconds]
        row(tool.__name__.replace("_", ", "), *map(figure, figures))
    print()
