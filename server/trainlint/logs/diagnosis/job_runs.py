"""Finds the runs in a job's log files that belong together."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from trainlint.logs.diagnosis.runs import LogRun
from trainlint.logs.events import Weight


class FileRun(NamedTuple):
    """The part of one run that is in one file."""

    path: Path
    number: int
    run: LogRun


def joined(files: Sequence[tuple[Path, list[LogRun]]]) -> Iterator[list[FileRun]]:
    """Yields the parts of each run. If the files hold several runs, they are matched from the last run backwards."""
    last: list[FileRun] = []
    after: list[FileRun] = []
    earlier: dict[tuple[bool, int], list[FileRun]] = {}
    for path, runs in files:
        *failed, rest = runs
        ended = bool(failed) and failed[-1].is_last
        for number, run in enumerate(failed, 1):
            group = last if run.is_last else earlier.setdefault((ended, len(failed) - number), [])
            group.append(FileRun(path, number, run))
        if not ended:
            (after if failed else last).append(FileRun(path, len(runs), rest))
    yield from (last, after)
    # Not every run writes to every file, so the match is a guess. Keep it only for equal errors and lost connections.
    for parts in earlier.values():
        roots = [(part, part.run.root) for part in parts if part.run.root is not None]
        best = min((root for _, root in roots), key=lambda root: root.weight)
        fits = [root.weight >= Weight.LOST_PEER or root.is_same_error(best) or root is best for _, root in roots]
        yield [part for part, fit in zip(parts, fits, strict=True) if fit]
        yield from ([part] for part, fit in zip(parts, fits, strict=True) if not fit)
