"""Tells the failures that may have ended a run from those that it survived."""

from trainlint.logs.causes import UNCAUGHT
from trainlint.logs.events import Origin, Tally, Weight
from trainlint.logs.failures import Failure


def without_quotations(failures: list[Failure]) -> list[Failure]:
    """A bug report quotes its error in the title, and a handler logs it again, with no traceback."""
    traced = {failure.wording[:40] for failure in failures if failure.origin is not Origin.MENTION}
    return [
        failure
        for failure in failures
        if failure.origin is not Origin.MENTION or not any(wording in failure.wording for wording in traced if wording)
    ]


def set_aside(failures: list[Failure], end: Tally) -> tuple[list[Failure], list[Failure]]:
    """The failures that may have ended a run, and those that it survived. Judged from the end backwards."""
    fatal: list[Failure] = []
    survived: list[Failure] = []
    for failure in reversed(failures):
        following = next((f for f in reversed(fatal[-20:]) if f.weight is not Weight.HARMLESS), None)
        gap = (following.before if following else end).since(failure.after)
        (survived if _was_survived(failure, gap, following) else fatal).append(failure)
    # An error that the same handler caught before without harm did not end the run by being the last.
    harmless = {failure.key for failure in survived if failure.origin is not Origin.TOP}
    if fatal and fatal[0].key in harmless:
        survived.append(fatal.pop(0))
    return fatal[::-1], survived


def _was_survived(failure: Failure, gap: Tally, following: Failure | None) -> bool:
    event = failure.last
    if failure.origin is Origin.FATAL or failure.closes:
        # A shell script goes on after one of its helpers was stopped.
        return failure.notice in ("shell", "torchrun-signal") and event.resumed and gap.steps >= 3 and not following
    if failure.origin is Origin.TOP:
        # The other ranks may take a few more steps before they miss the one that died.
        missed = following is not None and _is_aftermath(following)
        if event.restarted or (missed and gap.steps < 50):
            return False
        return (event.resumed and gap.steps >= 2) or (event.carries_on and gap.steps + gap.lines >= 2)
    if failure.origin is Origin.MENTION:
        limit = 25 if failure.verdict.cause is not UNCAUGHT else 4
        return event.carries_on or gap.steps > 0 or gap.lines >= limit
    if event.restarted and failure.origin is Origin.HANDLER and not event.carries_on:
        return False
    if event.carries_on:
        return not following or gap.steps + gap.lines > 1
    return gap.steps >= 2 or gap.lines >= (2 if gap.steps and not following else 30)


def _is_aftermath(failure: Failure) -> bool:
    return failure.weight > Weight.LOGGED and not failure.is_of_helper and not failure.is_from_outside
