"""What a project can do beside reading results: make them, compare them and check them."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _program
from ._arguments import Choices, PastChoices, StrPath, of_choices, of_options, of_past_choices
from ._errors import UsageError
from ._reader import Archive, Reader
from ._results import Run, Verification, verification_of

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Project(Reader):
    """A pipeline, given by its root file or by the folder that has its `pipeline.yaml`.

    `remote`, `cache` and `device` are the command line's options of those names.

    A target is a stage's name, a published path, a file that respline made, or the start of a task's key. The methods'
    `choices` are these keywords: `where` maps an axis to a value or to several, `profile` and `set` override params, and
    `at` names past results, such as "@1" or "@submitted".
    """

    def __init__(
        self,
        path: StrPath = ".",
        *,
        remote: StrPath | None = None,
        cache: StrPath | None = None,
        device: str | None = None,
        program: StrPath | None = None,
    ) -> None:
        given = Path(path).absolute()
        self.file = given / "pipeline.yaml" if given.is_dir() else given
        if not self.file.is_file():
            raise UsageError(f"there is no pipeline at `{self.file}`")
        if self.file.suffix == ".zip":
            raise UsageError(f"`{self.file}` is no pipeline; read an archive with `respline.Archive`")
        # A notebook may change its folder between calls.
        if remote is not None and "://" not in os.fspath(remote):
            remote = Path(remote).absolute()
        if cache is not None:
            cache = Path(cache).absolute()
        super().__init__(of_options(file=self.file, remote=remote, cache=cache, device=device), program)

    def __repr__(self) -> str:
        return f"Project({str(self.file)!r})"

    def run(
        self,
        *targets: StrPath,
        jobs: int | None = None,
        force: bool = False,
        quiet: bool = False,
        **choices: Unpack[Choices],
    ) -> Run:
        """Makes what is missing of the targets, or of everything, and publishes it. `force` runs cached targets too."""
        options = of_choices(**choices) + of_options(jobs=jobs, force=force)
        summary = self._call("run", options, *targets, echo=not quiet)
        return Run(ran=summary["ran"], cached=summary["cached"], skipped=summary["skipped"])

    def history(self, limit: int | None = None, **choices: Unpack[Choices]) -> list[dict[str, Any]]:
        """The latest calls of `run` that changed anything, newest first. Each one's `run` is its name for `at`."""
        return list(self._call("history", of_choices(**choices) + of_options(limit=limit))["runs"])

    def diff(self, *sides: StrPath, **choices: Unpack[Choices]) -> list[dict[str, Any]]:
        """The tasks that differ between two results, such as "@submitted" and "@0". By default, the latest change."""
        return list(self._call("diff", of_choices(**choices), *sides)["tasks"])

    def verify(
        self,
        *targets: StrPath,
        rerun: bool = False,
        recompute: bool = False,
        sample: str | None = None,
        seed: int | None = None,
        tolerance: float | None = None,
        absolute_tolerance: float | None = None,
        **choices: Unpack[Choices],
    ) -> Verification:
        """Checks the targets, or everything, against the lock. A failed check raises nothing: the result is false."""
        method = of_options(rerun=rerun, recompute=recompute, sample=sample, seed=seed)
        tolerances = of_options(tolerance=tolerance, absolute_tolerance=absolute_tolerance)
        return verification_of(self._call("verify", of_choices(**choices) + method + tolerances, *targets, echo=True))

    def archive(
        self, *targets: StrPath, to: StrPath, all_sources: bool = False, **choices: Unpack[PastChoices]
    ) -> Archive:
        """Writes the targets, and all behind them, to a zip file. It prints which of the project's files it took."""
        options = of_past_choices(**choices) + of_options(archive=True, all_sources=all_sources)
        self._call("export", options, *targets, to, echo=True)
        return Archive(to, program=self._program)

    def command(self, *words: StrPath) -> Any:
        """Any other command, such as `command("accept", "fit", "--from", "@2")`. It gives the JSON that that prints."""
        return _program.call([self._program, "--json", *self._options, *words], echo=True, may_fail=False)
