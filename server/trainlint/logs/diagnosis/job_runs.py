"""Matches the runs of a job's files with each other."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from trainlint.logs.diagnosis.runs import LogRun
from trainlint.logs.events import Weight


class FileRun(NamedTuple):
    """One file's share of a run."""

    path: Path
    number: int
    run: LogRun


def joined(files: Sequence[tuple[Path, list[LogRun]]]) -> Iterator[list[FileRun]]:
    """Files that are appended to hold many runs, which are matched from the end."""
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
    # Not every run writes to every file, so the match is a guess. It is kept for like errors and for lost peers only.
    for parts in earlier.values():
        roots = [(part, part.run.root) for part in parts if part.run.root is not None]
        best = min((root for _, root in roots), key=lambda root: root.weight)
        fits = [root.weight >= Weight.LOST_PEER or root.is_same_error(best) or root is best for _, root in roots]
        yield [part for part, fit in zip(parts, fits, strict=True) if fit]
        yield from ([part] for part, fit in zip(parts, fits, strict=True) if not fit)
