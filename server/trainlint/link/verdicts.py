"""Shows the verdict on a checkpoint file at the call that loads it."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from trainlint.findings import Finding, Severity
from trainlint.workspace.files import Workspace

if TYPE_CHECKING:
    from trainlint.scripts import Load

UNVALIDATED = "unvalidated-load"


def with_verdicts(workspace: Workspace, findings: list[Finding], loads: Iterable["Load"]) -> list[Finding]:
    """A damaged file turns its load's `unvalidated-load` into an error. Any other verdict is a separate finding."""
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
    from trainlint.checkpoints import ReadOptions, judge

    for file in load.files:
        workspace.watch(file)
        try:
            verdict = judge(file, ReadOptions(workspace.open_stored), loaded_by=load.library)
        except OSError:
            continue
        return next(iter(verdict.findings(file)), None)
    return None
