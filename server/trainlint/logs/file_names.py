"""Tells from a file's name whether it is a log, which job it belongs to, and which rank wrote it."""

import re
from collections.abc import Iterable
from pathlib import Path

_ROTATION = r"(?:[.-]\d[\d_.:T-]{0,24}|\.old)?"
_LOG_NAME = rf"(?i)(?:.*\.(?:log|out|err|stdout|stderr){_ROTATION}|(?:worker|server|heter)log\.\d+|.+\.[oe]\d{{4,}})"
_PADDLE = r"(worker|server|heter)log\.(\d+)"
_TORCHRUN = r"std(?:out|err)\.log"
_RANK_IN_NAME = r"(?i)(?<![a-z])rank[_-]?(\d{1,6})"
_SUBMITIT = r"(\d+(?:_\d+)?)_(\d+)_log\.(?:out|err)"
_STREAM = r"(.+)\.(?:(?:std)?(?:out|err)|[oe](\d{4,}))"


def is_log_name(path: Path) -> bool:
    return re.fullmatch(_LOG_NAME, _name(path)) is not None


def group_jobs(paths: Iterable[Path]) -> list[list[Path]]:
    """Groups the files by job. Each group is sorted by rank, with standard output before standard error."""
    jobs: dict[tuple[Path, str], list[Path]] = {}
    for path in paths:
        jobs.setdefault(_job_of(path), []).append(path)
    return [sorted(job, key=lambda p: (rank_of(p) or 0, "err" in _name(p)[-7:], p)) for job in jobs.values()]


def rank_of(path: Path) -> int | None:
    name = _name(path)
    if found := re.fullmatch(_PADDLE, name) or re.fullmatch(_SUBMITIT, name):
        return int(found[2])
    if _in_torchrun_folder(path):
        return int(path.parent.name)
    found = re.search(_RANK_IN_NAME, name)
    # "lora_rank16.log" names a setting, not a process.
    return int(found[1]) if found and "lora" not in name.lower() else None


def _name(path: Path) -> str:
    return re.sub(r"\.(?:gz|bz2|xz|zst)$", "", path.name)


def _in_torchrun_folder(path: Path) -> bool:
    """torchrun --log-dir writes RUN/attempt_N/LOCAL_RANK/stderr.log."""
    return (
        re.fullmatch(_TORCHRUN, _name(path)) is not None
        and path.parent.name.isdecimal()
        and path.parent.parent.name.startswith("attempt_")
    )


def _job_of(path: Path) -> tuple[Path, str]:
    name = _name(path)
    if re.fullmatch(_PADDLE, name):
        return path.parent, "/paddle"
    if _in_torchrun_folder(path):
        return path.parent.parent, "/torchrun"
    if re.fullmatch(_TORCHRUN, name):
        return path.parent, "/streams"
    if found := re.fullmatch(_SUBMITIT, name):
        return path.parent, f"/submitit/{found[1]}"
    if rank_of(path) is not None:
        name = re.sub(_RANK_IN_NAME, "/", name)
    elif not re.fullmatch(_STREAM, name):
        return path, ""
    found = re.fullmatch(_STREAM, name)
    return path.parent, f"{found[1]}/{found[2]}" if found else name
