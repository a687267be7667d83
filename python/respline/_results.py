"""What a project's methods return, where that is no frame or list."""

from __future__ import annotations

import base64
import math
from dataclasses import dataclass, field
from typing import Any, Literal

Verdict = Literal[
    "identical", "same but for volatile", "left out", "within tolerance", "not made", "cannot tell", "differs"
]

# Each check in `verify --json`, and the key of its findings.
_CHECKS = {"lock": "files", "published": "files", "unpublished": "tasks", "rerun": "tasks", "sample": "runs"}
_INFINITIES = {"inf": math.inf, "-inf": -math.inf}


@dataclass(frozen=True)
class Run:
    """How many tasks ran, were in the cache, and were skipped as `optional`."""

    ran: int
    cached: int
    skipped: int = 0


@dataclass(frozen=True)
class Figure:
    """A picture, which a notebook shows. Its `notes` count what is behind it, and what it leaves out."""

    name: str
    content: bytes = field(repr=False)
    notes: str = ""

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        if self.name.endswith(".svg"):
            return {"image/svg+xml": self.content.decode()}
        return {"image/png": base64.b64encode(self.content).decode()}


@dataclass(frozen=True)
class Finding:
    """A check's verdict on a file, which has a `path`, or on a task, which has a `stage` and `axes`."""

    check: str
    verdict: Verdict
    detail: str | None
    path: str | None
    stage: str | None
    axes: dict[str, Any] | None


@dataclass(frozen=True)
class Verification:
    """What `verify` found. It is true only if every check passed.

    `verdicts` has each check's worst verdict, `damaged` the cache's damaged files, `volatile` what was not compared,
    and `seed` the one that drew the sample.
    """

    ok: bool
    verdicts: dict[str, Verdict]
    findings: list[Finding] = field(repr=False)
    damaged: list[dict[str, Any]]
    volatile: dict[str, dict[str, list[str]]]
    seed: int | None

    def __bool__(self) -> bool:
        return self.ok


def verification_of(report: dict[str, Any]) -> Verification:
    checks = [check for check in _CHECKS if check in report]
    return Verification(
        ok=report["ok"],
        verdicts={check: report[check]["verdict"] for check in checks},
        findings=[
            Finding(check, item["verdict"], item["detail"], item.get("path"), item.get("stage"), item.get("axes"))
            for check in checks
            for item in report[check][_CHECKS[check]]
        ],
        damaged=report["store"]["damaged"] if report["store"] else [],
        volatile=report.get("volatile", {}),
        seed=report.get("sample", {}).get("seed"),
    )


def columns_of(rows: list[dict[str, Any]]) -> dict[str, list[Any]]:
    """JSON has no infinity, so respline writes it as text. In a column of numbers it becomes one again."""
    columns = {name: [row[name] for row in rows] for name in (rows[0] if rows else [])}
    for name, cells in columns.items():
        if all(cell in _INFINITIES for cell in cells if isinstance(cell, str)):
            columns[name] = [_INFINITIES.get(cell, cell) for cell in cells]
    return columns
