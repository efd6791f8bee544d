"""Divides the scripts and the logs of a check into tasks for the pool."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from trainlint.checking.jobs import check_job
from trainlint.checking.pool import Advance, PoolTask, Progress, run_tasks, worker_count
from trainlint.link.script_checker import ProjectKey, ScriptChecker
from trainlint.reports import CheckReport
from trainlint.settings import Settings
from trainlint.workspace.files import CHUNK_BYTES, Workspace

if TYPE_CHECKING:
    from trainlint.scripts import Outcome, Project

logger = logging.getLogger(__name__)

SCRIPTS_PER_WORKER = 12  # fewer are done before a new process has parsed their imports
BYTES_PER_WORKER = 4 << 20
BYTES_PER_FILE = 200_000  # opening and diagnosing a log costs as much as reading this many bytes


def check_jobs(
    workspace: Workspace, jobs: Sequence[tuple[list[Path], Settings]], progress: Progress
) -> list[CheckReport]:
    """A report for each job."""
    costs = [sum(workspace.size(path) + BYTES_PER_FILE for path in paths) for paths, _ in jobs]
    order = sorted(range(len(jobs)), key=lambda job: -costs[job])  # largest first, so that all workers end together
    tasks = [PoolTask(partial(_check_job, workspace, *jobs[job]), costs[job]) for job in order]
    reports = dict(zip(order, run_tasks(tasks, worker_count(sum(costs), BYTES_PER_WORKER), progress), strict=True))
    return [reports[job] for job in range(len(jobs))]


def _check_job(workspace: Workspace, paths: list[Path], settings: Settings, advance: Advance) -> CheckReport:
    return check_job(workspace, paths, settings, partial(advance, CHUNK_BYTES))


def analyse_ahead(checker: ScriptChecker, scripts: Sequence[tuple[Path, Settings]], progress: Progress) -> None:
    """Analyse the programs that `checker.check(scripts)` needs. That call redoes what fails here, and reports it."""
    from trainlint.scripts import rules

    rules()  # imported once, before any fork
    try:
        projects = [_ProjectWork(checker, *group) for group in checker.by_project(scripts, []).items()]
        programs = [(work, sorted(checker.project(*work.key).unanalysed(work.paths))) for work in projects]
    except Exception:
        logger.info("listing the programs failed", exc_info=True)
        return
    workers = worker_count(sum(len(mains) for _, mains in programs), SCRIPTS_PER_WORKER)
    chunks = list(_chunks(programs, workers))
    tasks = [PoolTask(partial(work.analyse, mains), len(mains)) for work, mains in chunks]
    for (work, _), outcomes in zip(chunks, run_tasks(tasks, workers, progress), strict=True):
        for main, outcome in outcomes.items():
            checker.project(*work.key).adopt(main, outcome)


@dataclass
class _ProjectWork:
    """The scripts of one project, in a form that can be sent to a worker."""

    checker: ScriptChecker
    key: ProjectKey
    paths: list[Path]

    @cached_property
    def project(self) -> "Project":
        project = self.checker.project(*self.key)
        project.unanalysed(self.paths)  # this adds the scripts that a search of the project does not find
        return project

    def analyse(self, mains: list[Path], advance: Advance) -> dict[Path, "Outcome"]:
        outcomes = {}
        for main in mains:
            try:
                outcomes[main] = self.project.export(main)
            except Exception:
                logger.info("analysing %s failed", main, exc_info=True)
            advance(1)
        return outcomes


def _chunks(programs: list[tuple[_ProjectWork, list[Path]]], workers: int) -> Iterator[tuple[_ProjectWork, list[Path]]]:
    """Scripts of one project and folder stay together, since they import the same files and each worker parses those.

    Large projects come first and the chunks shrink, so that all workers end at about the same time.
    """
    left = sum(len(mains) for _, mains in programs)
    for work, mains in sorted(programs, key=lambda project: -len(project[1])):
        while mains:
            size = max(left // (2 * workers), 2)
            if size < len(mains):
                ends = (end for end in range(size, size // 2, -1) if mains[end - 1].parent != mains[end].parent)
                size = next(ends, size)
            chunk, mains = mains[:size], mains[size:]
            left -= len(chunk)
            yield work, chunk
