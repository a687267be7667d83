"""Run a respline pipeline, and read its results, from Python."""

from ._errors import ResplineError, UsageError
from ._project import Project
from ._reader import Archive
from ._results import Figure, Finding, Run, Verdict, Verification

__all__ = ["Archive", "Figure", "Finding", "Project", "ResplineError", "Run", "UsageError", "Verdict", "Verification"]
