"""Reading a CSV file and summarising it by group, beside pandas and polars."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from engines import Usage, measure
from ours import figure, header, row

KEYS = {"an integer": ["width"], "text and an integer": ["optimizer", "width"]}
PEERS = {
    "pandas": """
import sys, pandas
table = pandas.read_csv("runs.csv")
table.groupby(sys.argv[1:], sort=False).loss.agg(["mean", "std"]).to_csv("peer.csv")
""",
    "polars": """
import sys, polars
groups = polars.read_csv("runs.csv").group_by(sys.argv[1:], maintain_order=True)
groups.agg(mean=polars.mean("loss"), std=polars.std("loss")).write_csv("peer.csv")
""",
}


def write_runs(path: Path, count: int) -> None:
    random = np.random.default_rng(0)
    columns = {
        "optimizer": random.choice(["sgd", "momentum", "adam"], count),
        "width": random.integers(1, 1001, count),
        "seed": random.integers(0, 100, count),
        "loss": random.lognormal(size=count),
    }
    pd.DataFrame(columns).to_csv(path, index=False)


def write_pipeline(folder: Path, keys: list[str]) -> None:
    aggregate = {"mean": {"mean": "loss"}, "std": {"std": "loss"}}
    summary = {"uses": "table", "inputs": {"table": "runs"}, "with": {"group": keys, "aggregate": aggregate}}
    stages = {"runs": {"files": ["runs.csv"], "cmd": "cp runs.csv $out"}, "summary": summary | {"publish": "result"}}
    (folder / "pipeline.yaml").write_text(json.dumps({"stages": stages}))


def least_usage(folder: Path, command: list[str]) -> Usage:
    return min((measure(folder, command) for _ in range(3)), key=lambda usage: usage.cpu_seconds)


def compare() -> None:
    header("Rows", "File, MB", "Grouped by", "CPU, s", *PEERS, "Memory, MB", *PEERS)
    for count in [10**6, 10**7]:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_runs(folder / "runs.csv", count)
            for label, keys in KEYS.items():
                write_pipeline(folder, keys)
                measure(folder, ["respline", "run", "runs"])
                usages = [least_usage(folder, ["respline", "run", "summary", "--force"])]
                for script in PEERS.values():
                    usages.append(least_usage(folder, [sys.executable, "-c", script, *keys]))
                    found, expected = (pd.read_csv(folder / file) for file in ["result/table.csv", "peer.csv"])
                    pd.testing.assert_frame_equal(found, expected, rtol=1e-10)
                size = (folder / "runs.csv").stat().st_size / 1e6
                figures = [usage.cpu_seconds for usage in usages] + [usage.peak_bytes / 1e6 for usage in usages]
                row(f"{count:,}", figure(size), label, *map(figure, figures))
    print()
