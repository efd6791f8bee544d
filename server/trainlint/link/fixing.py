"""Applies fixes to the workspace's buffers, round by round, until none is left. It writes no file."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from trainlint.errors import InputError
from trainlint.findings import Edit, Finding, Fix
from trainlint.link.checker import ScriptChecker
from trainlint.link.reports import Report
from trainlint.notebooks.magics import python_text
from trainlint.text import apply_edits

MAX_ROUNDS = 50


@dataclass(slots=True)
class Outcome:
    remaining: Report
    texts: dict[Path, str] = field(default_factory=dict)
    applied: int = 0
    refusals: list[InputError] = field(default_factory=list)


def first_fix(finding: Finding, unsafe: bool) -> Fix | None:
    """The fix that `--fix` applies."""
    return finding.fixes[0] if finding.fixes and (unsafe or finding.fixes[0].safe) else None


def fix_scripts(
    checker: ScriptChecker,
    check: Callable[[], Report],
    report: Report,
    unsafe: bool,
    check_editable: Callable[[Path], None],
) -> Outcome:
    """Start from what `check` reported. `check_editable` raises InputError for a file that must stay as it is."""
    outcome = Outcome(report)
    for _ in range(MAX_ROUNDS):
        batch = _Batch(checker, check_editable)
        outcome.refusals = []
        for finding in outcome.remaining.findings:
            if (fix := first_fix(finding, unsafe)) is not None:
                try:
                    outcome.applied += batch.take(fix, finding.rule)
                except InputError as refusal:
                    outcome.refusals.append(refusal)
        if not batch.texts:
            break
        for path, text in batch.texts.items():
            checker.set_text(path, text)
        outcome.texts |= batch.texts
        outcome.remaining = check()
    else:
        reason = f"nothing was fixed: the fixes had not settled after {MAX_ROUNDS} rounds"
        for path in outcome.texts:
            checker.set_text(path, None)
        return Outcome(report, refusals=[InputError(reason, next(iter(batch.texts)))])
    return outcome


class _Batch:
    """Fixes that can be applied together. The others wait for the next round, which sees the new text."""

    def __init__(self, checker: ScriptChecker, check_editable: Callable[[Path], None]) -> None:
        self._workspace = checker.workspace
        self._is_launch_file = checker.is_launch_file
        self._check_editable = check_editable
        self._edits: defaultdict[Path, list[Edit]] = defaultdict(list)
        self.texts: dict[Path, str] = {}

    def take(self, fix: Fix, rule: str) -> bool:
        """Add the whole fix or none of it. Raises InputError for one that would do harm."""
        new: defaultdict[Path, list[Edit]] = defaultdict(list)
        for edit in fix.edits:
            if edit not in self._edits[edit.path]:  # two fixes may want the same import
                new[edit.path].append(edit)
        if any(_collides(edit, self._edits[path]) for path, edits in new.items() for edit in edits):
            return False
        texts = {path: self._edited(path, edits, rule) for path, edits in new.items()}
        changed = {path: text for path, text in texts.items() if text != self._workspace.text(path)}
        for path in changed:
            self._edits[path] += new[path]
        self.texts |= changed
        return bool(changed) or (bool(fix.edits) and not new)

    def _edited(self, path: Path, edits: list[Edit], rule: str) -> str:
        from trainlint.scripts import syntax_errors

        self._check_editable(path)
        source = self._workspace.stored(path)
        if not source.exact:
            raise InputError(f"not fixed: it has bytes that are not {source.encoding}, which would be lost", path)
        before = self._workspace.text(path)
        try:
            after = apply_edits(before, [*self._edits[path], *edits])
            after.encode(source.encoding)
        except UnicodeError as error:
            raise InputError(f"not fixed: the fix for {rule} cannot be written in {source.encoding}", path) from error
        except ValueError as error:
            raise InputError(f"not fixed: the edits of the fix for {rule} overlap", path) from error
        errors = 0 if self._is_launch_file(path) else syntax_errors(python_text(after))
        if errors and errors > syntax_errors(python_text(before)):
            raise InputError(f"not fixed: the fix for {rule} would break the file's syntax", path)
        return after


def _collides(edit: Edit, others: Iterable[Edit]) -> bool:
    """Edits that merely touch collide too: which of them comes first would be a guess."""
    return any(edit.span[:2] <= other.span[2:] and other.span[:2] <= edit.span[2:] for other in others)
