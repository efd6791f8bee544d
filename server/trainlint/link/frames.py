"""Finds a log's frames in the project, although the log may come from another machine and an older text.

A path in a log is never opened. It is only compared with the names of the project's own scripts.
"""

import os
import re
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from pathlib import Path

from trainlint.findings import Frame, SourceLine

MAX_CANDIDATES = 200
ALIKE = 0.85  # how similar the name of a file that was renamed has to be

FindLine = Callable[[Path, Frame, str], int | None]


def is_inside(path: Path, root: Path) -> bool:
    """Whether a path is under `root` after symbolic links are resolved."""
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(root))


def locate(
    frame: Frame, code: str, root: Path, scripts: Sequence[Path], find_line: FindLine, near: Sequence[Path] = ()
) -> SourceLine | None:
    """The script that has the frame's line and whose path matches best. In a tie, the one closest to `near` wins."""
    *folders, name = re.split(r"[\\/]+", frame.file.lower())
    for fits in (lambda own: own == name, lambda own: bool(code) and _is_alike(own, name)):
        agreeing = {path: _agreement(path, folders) for path in scripts if fits(path.name.lower())}
        candidates = sorted(agreeing, key=lambda path: -agreeing[path])[:MAX_CANDIDATES]
        lines = {path: find_line(path, frame, code) for path in candidates if is_inside(path, root)}
        found = {
            SourceLine(path, line): (agreeing[path], _closeness(path, near), line == frame.line)
            for path, line in lines.items()
            # If the best path has lost the line, that file was edited. A similar file must not take its place.
            if line is not None and agreeing[path] == agreeing[candidates[0]]
        }
        if found:
            best = [place for place, merit in found.items() if merit == max(found.values())]
            return best[0] if len(best) == 1 else None
        if candidates and agreeing[candidates[0]]:
            return None
    return None


def _is_alike(one: str, other: str) -> bool:
    matcher = SequenceMatcher(None, one.removesuffix(".py"), other.removesuffix(".py"))
    return matcher.real_quick_ratio() >= ALIKE and matcher.ratio() >= ALIKE


def _agreement(path: Path, folders: list[str]) -> int:
    """How many folders, from the file outward, have the same names."""
    pairs = zip(reversed(path.parent.parts), reversed(folders), strict=False)
    return next((count for count, (own, logged) in enumerate([*pairs, ("", "/")]) if own.lower() != logged), 0)


def _closeness(path: Path, near: Sequence[Path]) -> int:
    return max((len(Path(os.path.commonpath([path, other])).parts) for other in near), default=0)
