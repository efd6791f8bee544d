"""Checks one checkpoint file."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from trainlint.errors import InputError
from trainlint.findings import Finding
from trainlint.reports import CheckReport, guarded
from trainlint.settings import Settings
from trainlint.workspace.files import Workspace

# Trainer puts these into each checkpoint folder, and knows how to load them.
_TRAINERS_OWN = re.compile(r"training_args\.bin|rng_state(?:_\d+)?\.pth")


def check_checkpoint(
    workspace: Workspace, path: Path, settings: Settings, progress: Callable[[int, int], None] | None = None
) -> CheckReport:
    """With `progress`, the whole file is read, and a good file gets a note. Without it, only the headers are read."""
    from trainlint.checkpoints import ReadOptions, judge
    from trainlint.checkpoints.names import ExpectedFormat, expected_format

    opener = workspace.open_stored
    reading = ReadOptions(opener) if progress is None else ReadOptions(opener, thorough=True, progress=progress)
    notes = []
    unread: list[Path] = []

    def analyse(paths: Sequence[Path]) -> list[Finding]:
        try:
            verdict = judge(path, reading)
        except OSError as error:
            raise InputError.from_os(error, path) from error
        is_missed = not verdict.was_read and expected_format(path) is not ExpectedFormat.NOTHING
        if verdict.rule is None and (reading.thorough or is_missed):
            notes.append((path, verdict.message))
            unread.extend(() if verdict.was_read else [path])
        if verdict.rule == "checkpoint-needs-pickle" and not reading.thorough and _TRAINERS_OWN.fullmatch(path.name):
            return []
        return verdict.findings(path)

    return replace(guarded(analyse, [path], settings), notes=notes, unread=unread)
