"""Shares out work among forked processes. It is for the command line: a process with threads must not fork."""

import json
import os
import select
import signal
from collections.abc import Callable, Iterator
from contextlib import suppress

from trainlint.link.carrying import packed
from trainlint.workspace.signals import heeded, held

TASKS_FOR_A_CORE = 12  # fewer are done sooner than a process is started and has parsed what they import
MAX_CORES = 64  # each takes two file descriptors here
MAX_TICKETS = 256  # of two bytes each: any pipe holds them all
_BATCH = 4
_SECONDS_BETWEEN_REPORTS = 0.1


def core_count() -> int:
    """Those that this process may use, which under Slurm are not all that the machine has."""
    if not hasattr(os, "fork"):
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def share_out(
    count: int, work: Callable[[int], object], progress: Callable[[int, int], None], cores: int | None = None
) -> dict[int, object]:
    """Do the tasks 0 to `count - 1`, here and on the other cores. Returns what `work` gave elsewhere, `packed`.

    What a process that dies has taken is neither done nor returned. For tasks that are long enough to be handed out
    one by one, `cores` says how many they are worth.
    """
    size = max(_BATCH if cores is None else 1, -(-count // MAX_TICKETS))
    cores = min(core_count(), MAX_CORES, count // TASKS_FOR_A_CORE if cores is None else cores)
    cores, tickets = max(cores, 1), -(-count // size)
    queues = [_queue(range(tickets * core // cores, tickets * (core + 1) // cores)) for core in range(cores)]

    def taken(core: int) -> Iterator[int]:
        """A stretch of its own first, since neighbouring scripts import the same files; then what others have left."""
        for queue in queues[core:] + queues[:core]:
            while ticket := os.read(queue, 2):
                first = int.from_bytes(ticket) * size
                yield from range(first, min(first + size, count))

    helpers: dict[int, int] = {}
    results: dict[int, object] = {}
    try:
        with suppress(OSError):  # a login node may limit processes; then fewer do the work
            for core in range(1, cores):
                with held():  # or a process could be started and not be known
                    helpers.update([_start(taken(core), work)])
        for done, task in enumerate(taken(0)):
            progress(min(done * (len(helpers) + 1), count - 1), count)
            work(task)
        for answers in helpers.values():
            waiting = select.poll()
            waiting.register(answers, select.POLLIN)
            while not waiting.poll(_SECONDS_BETWEEN_REPORTS * 1000):
                progress(count - 1, count)
            with open(answers, "rb", closefd=False) as pipe, suppress(ValueError):
                results.update(json.load(pipe))
    finally:
        with held():
            for queue in queues:
                os.close(queue)
            for process, answers in helpers.items():
                os.close(answers)
                with suppress(OSError):
                    os.kill(process, signal.SIGKILL)
                    os.waitpid(process, 0)
    return results


def _queue(tickets: range) -> int:
    """A pipe from which any process can take the next ticket."""
    taking, issuing = os.pipe()
    os.write(issuing, b"".join(ticket.to_bytes(2) for ticket in tickets))
    os.close(issuing)
    return taking


def _start(tasks: Iterator[int], work: Callable[[int], object]) -> tuple[int, int]:
    """A process, and the pipe that it answers on."""
    answers, answering = os.pipe()
    parent = os.getpid()
    try:
        if process := os.fork():
            return process, answers
        try:
            for number in heeded():
                signal.signal(number, signal.SIG_DFL)
            os.close(answers)
            done = [(task, packed(work(task))) for task in tasks if os.getppid() == parent]
            with open(answering, "w", encoding="ascii") as pipe:
                pipe.write(json.dumps(done))
        finally:
            os._exit(0)  # without flushing the parent's buffers, or printing a traceback
    except OSError:
        os.close(answers)
        raise
    finally:
        os.close(answering)
