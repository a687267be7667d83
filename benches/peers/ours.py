"""Drives the respline on the PATH."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    row(*cells)
    print("|---" * len(cells) + "|")


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


@dataclass
class Project:
    """A pipeline whose stage `network` is the one of interest."""

    folder: Path
    flags: tuple[str, ...] = ()

    def call(self, *arguments: str) -> Any:
        command = ["respline", *arguments, *self.flags, "--json"]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
        return json.loads(done.stdout)

    def run(self, stages: dict[str, Any], *flags: str) -> float:
        """Returns the task's seconds, which include drawing the weights and predicting on the grid."""
        (self.folder / "pipeline.yaml").write_text(json.dumps({"stages": stages}))
        self.call("run", "network", "--force", *flags)
        return float(self.call("lineage", "network")["tasks"][-1]["seconds"])

    def train(self, parameters: dict[str, Any], steps: int, *flags: str, function: str = "square") -> float:
        parameters = parameters | {"stop": {"max_steps": steps}, "weights": steps == 0}
        # On adjusted or symmetric data some gradients start at zero. Adam then multiplies their rounding errors by
        # rate/ε, and even JAX and PyTorch differ by 1e-7.
        function, source = ("piecewise", "raw") if parameters.get("optimizer") == "adam" else (function, "data")
        stages = {
            "raw": {"uses": "dataset", "with": {"function": function}},
            "data": {"uses": "adjust", "inputs": {"data": "raw"}},
            "network": {"uses": "train", "inputs": {"data": source}, "with": parameters},
        }
        seconds = self.run(stages, *flags)
        if self.call("show", "network")[0]["steps"] != steps:
            raise SystemExit(f"respline stopped early on {parameters}")
        return seconds

    def points(self, column: str, table: str = "points") -> list[float]:
        return [point[column] for point in self.call("show", "network", "--output", table)]
