"""`--fix` and `--diff`: where the fixed texts go."""

import sys
from collections.abc import Callable
from pathlib import Path

from trainlint.cli.patch import print_patch
from trainlint.cli.targets import Targets
from trainlint.cli.terminal import say, write_source
from trainlint.errors import InputError
from trainlint.link.checker import ScriptChecker
from trainlint.link.fixing import Outcome, first_fixes, fix_scripts
from trainlint.link.reports import Report
from trainlint.wording import counted
from trainlint.workspace.files import Workspace
from trainlint.workspace.notebook_files import NotebookSource
from trainlint.workspace.writing import check_writable, replace_files


def write_fixes(
    checker: ScriptChecker, check_texts: Callable[[], Report], targets: Targets, report: Report, unsafe: bool
) -> Outcome:
    """What remains, and why. A fault in writing leaves every file as it was."""
    workspace = checker.workspace

    def check_editable(path: Path) -> None:
        if path == targets.stdin:
            return
        if targets.stdin is not None:
            raise InputError("not fixed: only standard input is", path)
        if workspace.is_stream(path):
            raise InputError("not fixed: it is not a regular file", path)
        targets.check_wanted(path)
        check_writable(path)

    outcome = fix_scripts(checker, check_texts, report, unsafe, check_editable)
    if targets.stdin is not None:
        _echo_stdin(workspace, targets.stdin, outcome.texts.get(targets.stdin))
        return outcome
    sources = {path: workspace.stored(path) for path in outcome.texts}
    contents: dict[Path, tuple[bytes, bytes]] = {}
    try:
        contents = {path: (s.encode(s.text), s.encode(outcome.texts[path])) for path, s in sources.items()}
        replace_files(contents)
    except SystemExit:
        written = sum(workspace.head(path, len(new) + 1) == new for path, (_, new) in contents.items())
        say(f"trainlint: stopped with {counted(written, 'file') if written else 'no file'} changed")
        raise
    except InputError as error:
        for path in sources:
            checker.set_text(path, None)
            checker.reload(path)
        return Outcome(check_texts(), refusals=[*outcome.refusals, error])
    return outcome


def _echo_stdin(workspace: Workspace, path: Path, fixed: str | None) -> None:
    """What came in goes out again even where nothing was fixed: an editor replaces its buffer with it."""
    if fixed is not None:
        source = workspace.stored(path)
        write_source(source.encode(fixed), source.json(fixed) if isinstance(source, NotebookSource) else fixed)
    elif workspace.is_stream(path):
        for chunk in workspace.chunks(path):
            write_source(chunk, chunk.decode("utf-8", "replace"))


def print_fixes(
    checker: ScriptChecker, check_texts: Callable[[], Report], targets: Targets, report: Report, unsafe: bool
) -> None:
    """Adds to `report` why a fix was refused."""
    outcome = fix_scripts(checker, check_texts, report, unsafe, targets.check_wanted)
    for path, text in sorted(outcome.texts.items()):
        print_patch(path, checker.workspace.stored(path), text)
    sys.stdout.flush()
    report.problems += outcome.refusals
    left = sum(not fix.safe for fix in first_fixes(outcome.remaining.findings, unsafe=True))
    say(
        f"Would make {counted(outcome.applied, 'fix')} in {counted(len(outcome.texts), 'file')}."
        + (f" --unsafe-fixes would fix {left:,} more." if left and not unsafe else "")
    )
