"""Reading results, which is the same for a project and an archive."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

from . import _program
from ._arguments import PastChoices, StrPath, of_options, of_past_choices
from ._errors import ResplineError, UsageError
from ._results import Figure, columns_of

if TYPE_CHECKING:
    import numpy.typing
    import pandas
    import polars
    from typing_extensions import Unpack

_WEIGHTS = "weights.safetensors"
_NOTES = "notes.txt"
_FOR_PHONES = "narrow.svg"
_PICTURES = [".svg", ".png"]


class Reader:
    def __init__(self, options: list[str], program: StrPath | None) -> None:
        self._options = options
        self._program = os.fspath(program or _program.installed())

    @overload
    def table(
        self,
        target: StrPath,
        *,
        output: str | None = ...,
        library: Literal["pandas"] = ...,
        **choices: Unpack[PastChoices],
    ) -> pandas.DataFrame: ...

    @overload
    def table(
        self, target: StrPath, *, output: str | None = ..., library: Literal["polars"], **choices: Unpack[PastChoices]
    ) -> polars.DataFrame: ...

    def table(
        self, target: StrPath, *, output: str | None = None, library: str = "pandas", **choices: Unpack[PastChoices]
    ) -> Any:
        """A stage's main table, or the one called `output`, over all its tasks. The axes are the first columns."""
        if library not in ("pandas", "polars"):
            raise ValueError(f'`library` must be "pandas" or "polars", not {library!r}')
        columns = columns_of(self._call("show", of_past_choices(**choices) + of_options(output=output), target))
        if library == "polars":
            import polars

            return polars.DataFrame(columns, strict=False)
        import pandas

        # Left to itself, pandas turns whole numbers with a gap into floats, which cannot hold them all.
        with_gaps = [name for name, cells in columns.items() if {type(cell) for cell in cells} == {int, type(None)}]
        return pandas.DataFrame({**columns, **{name: pandas.array(columns[name], dtype="Int64") for name in with_gaps}})

    def figure(self, target: StrPath, *, output: str | None = None, **choices: Unpack[PastChoices]) -> Figure:
        """One task's SVG, or else its PNG. Of several, `output` is the name of the one to take."""
        with self._outputs(target, choices) as files:
            pictures = [file for file in files if file.suffix in _PICTURES]
            if output is not None:
                pictures = [file for file in pictures if file.match(output)]
            pictures = [file for file in pictures if file.name != _FOR_PHONES] or pictures
            pictures = [file for file in pictures if file.suffix == ".svg"] or pictures
            names = sorted({file.name for file in pictures})
            if len(names) > 1:
                raise UsageError(f"`{target}` has several pictures; set `output` to one of {names}")
            picture = _only(
                pictures, target, f"picture `{output}`" if output else "pictures", "`files` gives its outputs"
            )
            notes = picture.with_name(_NOTES)
            return Figure(picture.name, picture.read_bytes(), notes.read_text("utf-8") if notes in files else "")

    def weights(self, target: StrPath, **choices: Unpack[PastChoices]) -> dict[str, numpy.typing.NDArray[Any]]:
        """The arrays in one task's `weights.safetensors`, by name."""
        from safetensors.numpy import load_file

        with self._outputs(target, choices) as files:
            found = [file for file in files if file.name == _WEIGHTS]
            advice = 'give `run` and this `set={"STAGE:weights": True}`'
            return dict(load_file(_only(found, target, "weights", advice)))

    def files(
        self,
        target: StrPath,
        folder: StrPath,
        *,
        sources: bool = False,
        lineage: bool = False,
        **choices: Unpack[PastChoices],
    ) -> list[Path]:
        """Copies the target's outputs into `folder`, with a subfolder for each task. It replaces no other file.

        `sources` takes the scripts and data that the tasks read instead, and `lineage` adds every task behind them.
        """
        options = of_past_choices(**choices) + of_options(sources=sources, lineage=lineage)
        return [Path(name) for name in self._call("export", options, target, folder)["files"]]

    def lineage(self, target: StrPath, **choices: Unpack[PastChoices]) -> list[dict[str, Any]]:
        """Every task behind the target, each after its inputs, with the fields of `respline lineage --json`."""
        return list(self._call("lineage", of_past_choices(**choices), target, echo=True)["tasks"])

    def log(self, target: StrPath, **choices: Unpack[PastChoices]) -> list[dict[str, Any]]:
        """Each task's `stdout` and `stderr`, with the other fields of `respline log --json`."""
        return list(self._call("log", of_past_choices(**choices), target))

    @contextmanager
    def _outputs(self, target: StrPath, choices: PastChoices) -> Iterator[list[Path]]:
        with tempfile.TemporaryDirectory() as folder:
            yield self.files(target, folder, **choices)

    def _call(self, command: str, options: list[str], *operands: StrPath, echo: bool = False) -> Any:
        words = [self._program, command, "--json", *self._options, *options, "--", *operands]
        return _program.call(words, echo=echo, may_fail=command == "verify")


class Archive(Reader):
    """The results in a zip file that `export --archive` wrote. It needs no project, and is read as a `Project` is."""

    def __init__(self, path: StrPath, *, program: StrPath | None = None) -> None:
        self.file = Path(path).absolute()
        if not self.file.is_file():
            raise UsageError(f"there is no archive at `{self.file}`")
        # An empty folder stands in for the project, so that one in the working folder cannot answer in its place.
        self._no_project = tempfile.TemporaryDirectory()
        super().__init__(of_options(file=Path(self._no_project.name, "pipeline.yaml"), remote=self.file), program)

    def __repr__(self) -> str:
        return f"Archive({str(self.file)!r})"


def _only(files: list[Path], target: StrPath, what: str, advice: str) -> Path:
    if not files:
        raise ResplineError(f"`{target}` has no {what}; {advice}")
    if len(files) > 1:
        raise UsageError(f"`{target}` has {len(files)} files of {what}; choose one task with `where`")
    return files[0]
