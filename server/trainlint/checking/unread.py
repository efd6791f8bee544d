"""Notes on the files for which "no findings" would give a wrong idea."""

from collections.abc import Container, Iterable
from pathlib import Path

from trainlint.checking.kinds import kind_by_name
from trainlint.damage import failed_download
from trainlint.link.script_checker import ScriptChecker
from trainlint.messages import Message
from trainlint.reports import CheckReport
from trainlint.workspace.files import Workspace

_HEAD_BYTES = 256


def of_logs(paths: list[Path], workspace: Workspace, named: Container[Path]) -> CheckReport:
    """For a job with no findings. One empty file beside another, such as a job's `.err`, is no cause for a note."""
    report = CheckReport()
    heads = {path: _head(path, workspace) for path in paths}
    for path, head in heads.items():
        if cause := failed_download(head):
            report.add(CheckReport.of_unread(path, cause))
        elif path in named and not any(heads.values()):
            report.notes.append((path, Message("{this_file} is empty.")))
        elif kind_by_name(path) is None:
            report.notes.append((path, Message("{this_file} was read as a log.")))
    return report


def of_scripts(paths: Iterable[Path], checker: ScriptChecker, checked: Container[Path]) -> CheckReport:
    """For the scripts that are named. A file that is `checked` itself gets a message of its own."""
    unreadable = {path: reason for path, reason in checker.workspace.unreadable_scripts() if path not in checked}
    notes = []
    used: set[Path] = set()
    for path in paths:
        if (cells := checker.workspace.cells(path)) and not any(cells.sources):
            notes.append((path, Message("{this_file} has no cells with Python code.")))
        used.update(unreadable.keys() & checker.imported_by(path) if unreadable else ())
    for path in sorted(used):
        words = Message("{this_file} is imported, but the check left it out: {reason}.", reason=unreadable[path])
        notes.append((path, words))
    return CheckReport(notes=notes)


def _head(path: Path, workspace: Workspace) -> str:
    try:
        return workspace.start_of(path, _HEAD_BYTES)
    except OSError:  # it has gone since it was read
        return ""
