"""Diagnoses the logs of many jobs on every core. It is for the command line, as `cores` is."""

import mmap
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from trainlint.link.carrying import unpacked
from trainlint.link.cores import share_out
from trainlint.link.jobs import check_job
from trainlint.link.reports import Report
from trainlint.settings import Settings
from trainlint.workspace.files import CHUNK_BYTES, Workspace

BYTES_FOR_A_CORE = 4 << 20
FILE_BYTES = 200_000  # what a file costs beyond its bytes
_COUNTERS = 256  # two processes that meet on one may at worst make the bar lag


def check_jobs(
    workspace: Workspace, jobs: Sequence[tuple[list[Path], Settings]], progress: Callable[[int, int], None]
) -> list[Report]:
    """A report for each job. `progress` is told how much of the reading is done."""
    costs = [sum(workspace.size(path) + FILE_BYTES for path in paths) for paths, _ in jobs]
    order = sorted(range(len(jobs)), key=lambda job: -costs[job])  # a large one that came last would be waited for
    counters = memoryview(mmap.mmap(-1, 8 * _COUNTERS)).cast("q")  # memory that all the processes share
    total, parent = sum(costs), os.getpid()
    reports: dict[int, Report] = {}

    def work(task: int) -> Report:
        job, process = order[task], os.getpid()
        left = costs[job]

        def count(cost: int) -> None:
            nonlocal left
            if parent not in (process, os.getppid()):
                raise SystemExit  # nobody is left to take the answer
            counters[process % _COUNTERS] += min(cost, left)
            left -= min(cost, left)
            if process == parent:
                progress(sum(counters), total)

        reports[job] = check_job(workspace, *jobs[job], lambda: count(CHUNK_BYTES))
        count(left)
        return reports[job]

    cores = min(len(jobs), total // BYTES_FOR_A_CORE)
    for task, report in share_out(len(jobs), work, lambda *_: progress(sum(counters), total), cores).items():
        reports[order[task]] = unpacked(report, Report)
    for task, job in enumerate(order):
        if job not in reports:  # its process has died
            work(task)
    return [reports[job] for job in range(len(jobs))]
