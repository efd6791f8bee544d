"""Chooses the root among the failures of one run."""

from trainlint.logs.causes import UNCAUGHT
from trainlint.logs.diagnosis.failures import LogFailure
from trainlint.logs.events import Origin, Weight


def root_of(failures: list[LogFailure], last: bool) -> LogFailure | None:
    # With nothing but a helper's complaint, a bare message or an exit status, the run may well have gone on.
    def proves(failure: LogFailure) -> bool:
        if failure.weight is Weight.HARMLESS:
            return False
        if failure.origin in (Origin.THREAD, Origin.CHILD, Origin.HANDLER):
            is_telling = failure.frame is not None or failure.closes
            return failure.weight <= Weight.STOP or (failure.origin is Origin.HANDLER and is_telling)
        if failure.origin is Origin.MENTION:
            return last
        if failure.notice in ("terminate", "srun"):
            return last or failure.weight < Weight.EXIT
        return True

    if not any(map(proves, failures)):
        return None
    stop = next((index for index, failure in enumerate(failures) if failure.is_from_outside), len(failures))
    candidates = failures[: stop + 1]
    if stop < len(failures) and failures[stop].verdict.cause.name == "job-cancelled":
        candidates += [failure for failure in failures[stop:] if failure.notice == "out-of-memory"]
    candidates = _without_teardown(candidates)
    root = min(candidates, key=_merit)
    if root.notice and root.verdict.cause is not UNCAUGHT:
        # An exception says more than the notice that came before it: its traceback shows where the process was.
        same = (f for f in failures if f.verdict.cause is root.verdict.cause and f.weight is root.weight)
        return next((f for f in same if not f.notice and f.origin in (Origin.FATAL, Origin.TOP)), root)
    if root.frame is None or root.tangled:
        # Of the copies of one error, show one that is whole.
        copies = (f for f in candidates if f.frame and not f.tangled and f.is_same_error(root))
        root = next(copies, root)
    waiting = next((f for f in failures if f.frame and f.weight > Weight.LOGGED and not f.closes), None)
    if root.frame is None and root.origin in (Origin.THREAD, Origin.CHILD) and waiting:
        # A helper runs library code only. The user's line is the one that waited for it.
        root.frame, root.frame_span, root.stack = waiting.frame, waiting.frame_span, waiting.stack
        root.evidence = root.evidence._replace(call=waiting.evidence.call)
    return root


def _without_teardown(failures: list[LogFailure]) -> list[LogFailure]:
    """Once a task has failed, its launcher cancels the others. That is no cancellation from outside."""
    cancels = [f.verdict.cause.name == "job-cancelled" and f.weight is Weight.SIGNAL for f in failures]
    reports = [not cancel and f.reporter not in ("", "The shell") for f, cancel in zip(failures, cancels, strict=True)]
    if not any(reports):
        return failures
    # Slurm's own line gives the reason, so it holds for the lines before it too.
    start = 0 if any(failure.verdict.launcher == "Slurm" for failure in failures) else reports.index(True)
    return [failure for index, failure in enumerate(failures) if index < start or not cancels[index]]


def _merit(failure: LogFailure) -> tuple[int, bool, bool]:
    vague = failure.weight > Weight.STOP and failure.verdict.cause is UNCAUGHT
    weight = Weight.STOP if failure.origin is Origin.MENTION and failure.weight < Weight.STOP else failure.weight
    return weight, vague, failure.weight > Weight.STOP and failure.is_of_helper
