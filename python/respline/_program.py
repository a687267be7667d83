"""Calling the program that the wheel installs."""

from __future__ import annotations

import importlib.metadata
import json
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from ._arguments import StrPath
from ._errors import ResplineError, UsageError

_FAILED = 1
_BAD_USAGE = 2


def installed() -> Path:
    """The wheel's own program, whatever is on the PATH."""
    files = importlib.metadata.files("respline") or []
    return next(Path(file.locate()).resolve() for file in files if file.name == "respline")


def call(command: list[StrPath], *, echo: bool, may_fail: bool) -> Any:
    """Returns what it prints as JSON. With `echo`, its messages go to stderr as they come.

    With `may_fail`, a failure is no error if it has printed its findings.
    """
    messages = []
    with tempfile.TemporaryFile() as output:
        # In a session of its own it gets one interrupt, from us. A second would end it without cleaning up.
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        )
        try:
            for line in process.stderr or []:
                messages.append(line)
                if echo or line.startswith("warning:"):
                    sys.stderr.write(line)
        except BaseException:
            process.send_signal(signal.SIGINT)
            raise
        finally:
            process.communicate()
        output.seek(0)
        printed = output.read()
    if process.returncode == 0 or (may_fail and process.returncode == _FAILED and printed):
        return json.loads(printed) if printed else None
    # Lines of progress start with a count in brackets.
    message = "".join(line for line in messages if not line.startswith("[")).strip()
    kind = UsageError if process.returncode == _BAD_USAGE else ResplineError
    raise kind(message or f"respline ended with the code {process.returncode}")
