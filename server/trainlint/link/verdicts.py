"""The verdict on a checkpoint: for the file itself, and on the call that loads it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from trainlint.errors import InputError
from trainlint.findings import Finding, Severity
from trainlint.link.reports import Report, guarded
from trainlint.settings import Settings
from trainlint.workspace.files import Workspace

if TYPE_CHECKING:
    from trainlint.scripts import Load

UNVALIDATED = "unvalidated-load"


def check_checkpoint(
    workspace: Workspace, path: Path, settings: Settings, progress: Callable[[int, int], None] | None = None
) -> Report:
    """With `progress` the file is read in full, and one that is in order gets a note. Else only its headers are."""
    from trainlint.checkpoints import Reading, judge

    opener = workspace.open_stored
    reading = Reading(opener) if progress is None else Reading(opener, thorough=True, progress=progress)
    notes = []

    def analyse(paths: Sequence[Path]) -> list[Finding]:
        try:
            verdict = judge(path, reading)
        except OSError as error:
            raise InputError.from_os(error, path) from error
        if reading.thorough and verdict.rule is None:
            notes.append((path, verdict.words))
        return verdict.findings(path)

    return replace(guarded(analyse, [path], settings), notes=notes)


def with_verdicts(workspace: Workspace, findings: list[Finding], loads: Iterable["Load"]) -> list[Finding]:
    """A damaged file makes an error of its load's `unvalidated-load`. Any other verdict is a finding of its own."""
    found = {(one.path, one.rule, one.span): one for one in findings}
    for load in loads:
        verdict = _verdict(workspace, load)
        if verdict is None or (verdict.severity is Severity.INFO and not load.refuses_objects):
            continue
        severity = Severity.INFO if verdict.severity is Severity.INFO else Severity.ERROR
        key = load.script, UNVALIDATED, load.span
        if key in found and severity is Severity.ERROR:
            found[key] = replace(found[key], severity=severity, message=verdict.message)
        else:
            found[load.script, verdict.rule, load.span] = replace(
                verdict, path=load.script, span=load.span, severity=severity
            )
    return list(found.values())


def _verdict(workspace: Workspace, load: "Load") -> Finding | None:
    from trainlint.checkpoints import Reading, judge

    for file in load.files:
        workspace.watch(file)
        try:
            verdict = judge(file, Reading(workspace.open_stored), loaded_by=load.library)
        except OSError:
            continue
        return next(iter(verdict.findings(file)), None)
    return None
