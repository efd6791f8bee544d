"""Walks the programs of a folder on every core, ahead of the check that asks for their findings."""

import gc
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from trainlint.link.carrying import unpacked
from trainlint.link.cores import share_out
from trainlint.scripts import Found, Load, Outcome, Project, rules

logger = logging.getLogger(__name__)

OBJECTS_BETWEEN_COLLECTIONS = 2_000_000  # about 350 MB, most of them trees that are still needed


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """A walk frees most of its own objects, so a collection finds little for the tenth of the time that it takes."""
    thresholds = gc.get_threshold()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(*thresholds)


@_collecting_seldom()
def walk_on_all_cores(groups: list[tuple[Project, list[Path]]], progress: Callable[[int, int], None]) -> None:
    """Only saves time: the check that follows does whatever is left undone, and reports what goes wrong."""
    rules()  # loaded once, before the fork
    try:
        tasks = [(project, main) for project, paths in groups for main in project.unanalysed(paths)]
        done = share_out(len(tasks), lambda task: tasks[task][0].export(tasks[task][1]), progress)
    except Exception:
        logger.info("sharing out the scripts failed", exc_info=True)
        return
    for task, exported in done.items():
        tasks[task][0].adopt(tasks[task][1], unpacked(exported, Outcome, Found, Load))
