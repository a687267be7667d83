"""From Python's values to the command line's."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any, TypedDict, Union

StrPath = Union[str, os.PathLike[str]]

_LARGEST_EXACT = 2**53
_NAME = r"[^\W\d][\w-]*"
_REFERENCE = re.compile(rf"\$+{_NAME}(\.{_NAME})?")


class Choices(TypedDict, total=False):
    """The keywords that say which of a target's results are meant."""

    where: Mapping[str, Any] | None
    profile: str | None
    set: Mapping[str, Any] | None


class PastChoices(Choices, total=False):
    at: str | None


def of_options(**options: object) -> list[str]:
    """Each option is one word with its value, so that no value can be taken for an option. `True` gives a flag."""
    given = {name.replace("_", "-"): value for name, value in options.items()}
    given = {name: value for name, value in given.items() if value is not None and value is not False}
    return [f"--{name}" if value is True else f"--{name}={value}" for name, value in given.items()]


def of_past_choices(at: str | None = None, **choices: Any) -> list[str]:
    return of_choices(**choices) + of_options(at=at)


def of_choices(
    where: Mapping[str, Any] | None = None, profile: str | None = None, set: Mapping[str, Any] | None = None
) -> list[str]:
    words = of_options(profile=profile)
    for axis, wanted in (where or {}).items():
        plain = _plain(wanted)
        values = plain if isinstance(plain, list) else [plain]
        if not values:
            raise ValueError(f"`where` has no value for `{axis}`")
        words += [f"--where={axis}={value if isinstance(value, str) else json.dumps(value)}" for value in values]
    for name, value in (set or {}).items():
        words.append(f"--set={name}={json.dumps(_as_text(_plain(value)), ensure_ascii=False, allow_nan=False)}")
    return words


def _plain(value: Any) -> Any:
    """With JSON's types in place of NumPy's, of paths, and of ranges and other collections."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    # A command gets a number as it is spelled, and most programs refuse `10000.0` as the count that 1e4 stands for.
    if isinstance(value, float) and value.is_integer() and abs(value) < _LARGEST_EXACT:
        return int(value)
    if isinstance(value, (str, os.PathLike)):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, Iterable):
        return [_plain(item) for item in value]
    return value


def _as_text(value: Any) -> Any:
    """A pipeline takes `$name` for a param, and `$$name` for text."""
    if isinstance(value, dict):
        return {key: _as_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_text(item) for item in value]
    is_reference = isinstance(value, str) and _REFERENCE.fullmatch(value)
    return f"${value}" if is_reference else value
