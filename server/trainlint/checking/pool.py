"""Runs independent tasks on all cores, in a `ProcessPoolExecutor`.

The pool pickles only trainlint's own objects, between its own processes.
"""

import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from trainlint.isolation import isolate_children
from trainlint.reports import Cancelled
from trainlint.workspace.signals import heeded, held

if TYPE_CHECKING:
    from multiprocessing.heap import BufferWrapper

logger = logging.getLogger(__name__)

MAX_WORKERS = 61  # the limit on Windows
SPAWN_COST = 4  # a spawned process imports trainlint anew, so it needs this many times the work of a forked one
REPORT_SECONDS = 0.1
OBJECTS_BETWEEN_COLLECTIONS = 2_000_000  # about 350 MB

T = TypeVar("T")
Advance = Callable[[int], None]  # a task calls it with the cost that it has just done; it raises to stop the task
Progress = Callable[[int, int], None]  # it is told the cost done and the total cost, and may raise to stop the work


class PoolTask(NamedTuple, Generic[T]):
    run: Callable[[Advance], T]  # it must be picklable
    cost: int


def core_count() -> int:
    """The cores that this process may use. Under Slurm, the machine has more."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def worker_count(cost: int, cost_per_worker: int) -> int:
    """How many processes this much work is worth. One means that the calling process does it."""
    worth = cost // (cost_per_worker * (1 if _can_fork() else SPAWN_COST))
    return max(min(core_count(), MAX_WORKERS, worth), 1)


def run_tasks(tasks: Sequence[PoolTask[T]], workers: int, progress: Progress) -> list[T]:
    """The results, in the order of the tasks. If the pool fails, this process does the tasks that are left."""
    results: dict[int, T] = {}
    total = sum(task.cost for task in tasks)
    if (workers := min(workers, len(tasks))) > 1 and (_can_fork() or isolate_children()):
        try:
            _run_in_pool(tasks, workers, lambda done: progress(done, total), results)
        except Exception:  # a login node may limit processes, or kill one
            logger.info("the pool of processes failed", exc_info=True)
    done = sum(tasks[index].cost for index in results)

    def advance(limit: int, cost: int) -> None:
        nonlocal done
        done = min(done + cost, limit)
        progress(done, total)

    for index, task in enumerate(tasks):
        if index not in results:
            advance_task = partial(advance, done + task.cost)
            results[index] = task.run(advance_task)
            advance_task(task.cost)
    return [results[index] for index in range(len(tasks))]


def collect_seldom() -> None:
    """For a process that ends with its check. Python's default spends a fifth of the time on live syntax trees."""
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)


def _can_fork() -> bool:
    """Forking is not safe in a process with threads, such as the language server, or on macOS."""
    return sys.platform == "linux" and threading.active_count() == 1


def _run_in_pool(
    tasks: Sequence[PoolTask[T]], workers: int, report: Callable[[int], None], results: dict[int, T]
) -> None:
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor, wait
    from multiprocessing.heap import BufferWrapper

    context = multiprocessing.get_context("fork" if _can_fork() else "spawn")
    memory = BufferWrapper(8 * (len(tasks) + 1))  # `RawArray` needs ctypes, which the extension's Python lacks
    memory.create_memoryview()[:] = bytes(8 * (len(tasks) + 1))
    stop, done = _shared_numbers(memory)
    with ProcessPoolExecutor(workers, context, _start_worker, (tasks, memory)) as pool:
        try:
            with held() if threading.current_thread() is threading.main_thread() else nullcontext():
                try:
                    futures = [pool.submit(_run_in_worker, index) for index in range(len(tasks))]
                except Exception:  # a pool that has only half started does not end its processes
                    for process in list(pool._processes.values()):
                        process.kill()
                    raise
            for index, future in enumerate(futures):
                while not wait([future], REPORT_SECONDS).done:
                    report(sum(done))
                results[index] = future.result()
                report(sum(done))
        finally:
            stop[0] = 1


def _shared_numbers(memory: "BufferWrapper") -> tuple[memoryview, memoryview]:
    """The flag that stops the workers, and the cost done of each task. All processes see them."""
    numbers = memory.create_memoryview().cast("q")
    return numbers[:1], numbers[1:]


_worker_state: tuple[Sequence[PoolTask[Any]], memoryview, memoryview]  # set only in a worker


def _start_worker(tasks: Sequence[PoolTask[Any]], memory: "BufferWrapper") -> None:
    global _worker_state
    _worker_state = tasks, *_shared_numbers(memory)
    collect_seldom()
    for number in heeded():  # Ctrl-C reaches all processes, and the parent handles it
        signal.signal(number, signal.SIG_IGN if number == signal.SIGINT else signal.SIG_DFL)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    from multiprocessing import parent_process

    if (parent := parent_process()) is not None:
        parent.join()
        os._exit(1)


def _run_in_worker(index: int) -> Any:
    tasks, stop, done = _worker_state

    def advance(cost: int) -> None:
        if stop[0]:
            raise Cancelled
        done[index] = min(done[index] + cost, tasks[index].cost)

    advance(0)
    result = tasks[index].run(advance)
    advance(tasks[index].cost)
    return result
