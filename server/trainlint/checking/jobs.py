"""Diagnoses the logs of one job."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from trainlint.checking.trainer_states import damage_of
from trainlint.errors import InputError
from trainlint.findings import Finding
from trainlint.messages import Message, reason_of
from trainlint.reports import CheckReport, guarded
from trainlint.settings import Settings
from trainlint.workspace.files import Workspace


def jobs_of(logs: Sequence[Path]) -> list[list[Path]]:
    """The logs of a folder, with those of one job together."""
    if not logs:
        return []
    from trainlint.logs import group_jobs

    return group_jobs(logs)


def check_job(
    workspace: Workspace,
    paths: Sequence[Path],
    settings: Settings,
    raise_if_cancelled: Callable[[], None] = lambda: None,
) -> CheckReport:
    """Diagnose the logs of one job. `raise_if_cancelled` is called after each chunk that is read."""
    from trainlint.logs import LogFile, UnreadableLogError, diagnose

    damaged: dict[Path, Message] = {}

    def log_file(path: Path) -> LogFile:
        return LogFile(path, partial(workspace.chunks, path, raise_if_cancelled), partial(damaged.__setitem__, path))

    def analyse(paths: Sequence[Path]) -> list[Finding]:
        try:
            return diagnose(list(map(log_file, paths)))
        except OSError as error:
            raise InputError.from_os(error, paths[0]) from error
        except UnreadableLogError as error:
            raise InputError(reason_of(error), paths[0]) from error

    report = guarded(analyse, paths, settings)
    damaged |= {path: reason for path in paths if not report.problems and (reason := damage_of(path, workspace))}
    report.problems += (InputError(reason, path) for path, reason in damaged.items())
    return report
