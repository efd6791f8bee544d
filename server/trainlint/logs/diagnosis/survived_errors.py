"""Separates the failures that may have ended a run from those that the run survived."""

from collections import defaultdict

from trainlint.logs.causes import UNCAUGHT
from trainlint.logs.diagnosis.failures import PASSES_ON, Failure
from trainlint.logs.events import LineCounts, Origin, Weight

_TIMES_UNTIL_ROUTINE = 3  # an error is routine after a run has survived it this often
_TIMES_ACROSS_RANKS = 50  # the same limit if each copy is from another rank: a few ranks may die while others continue
# This many copies show that an error was caught, even without steps between them. Copies without rank labels may come
# from many ranks, so they need a higher limit.
_FLOOD_OF_ONE_RANK, _FLOOD_WITHOUT_RANKS = 10, 200


def with_cell_errors_joined(failures: list[Failure]) -> list[Failure]:
    """Replaces the error of a notebook runner with the cell's own error, which the runner prints much later."""
    wrapper: Failure | None = None
    replaced = set()
    for failure in failures:
        if failure.match.quotes_cell:
            wrapper = failure
        elif wrapper is not None and failure.first.in_notebook:
            failure.wrappers.insert(0, (wrapper.place, PASSES_ON))
            replaced.add(id(wrapper))
            wrapper = None
    return [failure for failure in failures if id(failure) not in replaced]


def without_quotations(failures: list[Failure]) -> list[Failure]:
    """Drops messages that only quote an error that has a traceback, such as the title of a bug report."""
    traced = {failure.wording[:40] for failure in failures if failure.origin is not Origin.MENTION}
    return [
        failure
        for failure in failures
        if failure.origin is not Origin.MENTION or not any(wording in failure.wording for wording in traced if wording)
    ]


def split_survived(failures: list[Failure], end: LineCounts) -> tuple[list[Failure], list[Failure]]:
    """Returns the failures that may have ended a run, and those that were survived. It works from the end backwards."""
    fatal: list[Failure] = []
    survived: list[Failure] = []
    for failure in reversed(failures):
        following = next((f for f in reversed(fatal[-20:]) if f.weight is not Weight.HARMLESS), None)
        gap = (following.before if following else end).since(failure.after)
        (survived if _was_survived(failure, gap, following) else fatal).append(failure)
    # If the run survived the same error earlier, being the last error does not make it fatal.
    harmless = {failure.key for failure in survived if failure.origin is not Origin.TOP}
    if fatal and fatal[0].key in harmless:
        survived.append(fatal.pop(0))
    routine = _routine_errors(failures, survived)
    survived += [failure for failure in fatal if id(failure) in routine]
    return [failure for failure in reversed(fatal) if id(failure) not in routine], survived


def _routine_errors(failures: list[Failure], survived: list[Failure]) -> set[int]:
    """The `id`s of the failures that one handler catches repeatedly, even with little output between them."""
    groups: defaultdict[object, list[Failure]] = defaultdict(list)
    launches = 0
    for failure in failures:
        launches += failure.ends_run
        if not failure.notice and failure.origin is not Origin.MENTION:
            run = launches, failure.before.banners, failure.before.restarts
            groups[run, failure.origin, failure.frame, _kind(failure)].append(failure)
    harmless = set(map(id, survived))
    last_cause = next((f for f in reversed(failures) if id(f) not in harmless and _may_be_cause(f)), None)
    routine: set[int] = set()
    for group in groups.values():
        is_caught = group[0].origin is Origin.HANDLER
        is_followed = last_cause is not None and last_cause.place.span > group[-1].place.span
        ranks = len(set[int]().union(*(failure.ranks for failure in group)))
        each = sum(failure.count for failure in group) / max(1, ranks)
        resumed = sum(failure.last.resumed or (is_caught and id(failure) in harmless) for failure in group)
        is_flood = each >= _FLOOD_OF_ONE_RANK if ranks else is_caught and each >= _FLOOD_WITHOUT_RANKS
        enough = _TIMES_UNTIL_ROUTINE if each >= _TIMES_UNTIL_ROUTINE else _TIMES_ACROSS_RANKS
        if resumed >= enough or (is_flood and (is_followed or resumed)):
            # If the tracebacks start at the top of the script, the last one may be uncaught.
            routine.update(id(f) for f in group[: None if is_caught or is_followed else -1] if not f.last.restarted)
    # A traceback that starts in text which was left out may have lost the user's frame.
    kinds = {_kind(failure) for failure in failures if id(failure) in routine}
    cut = (f for f in failures if f.before.hiding_gaps and f.frame is None and f.origin is Origin.HANDLER)
    return routine | {id(failure) for failure in cut if _kind(failure) in kinds}


def _kind(failure: Failure) -> tuple[str, str]:
    return failure.match.cause.name, failure.evidence.head.partition(":")[0]


def _may_be_cause(failure: Failure) -> bool:
    return failure.weight <= Weight.STOP and failure.match.cause.name != "collective-timeout"


def _was_survived(failure: Failure, gap: LineCounts, following: Failure | None) -> bool:
    event = failure.last
    if failure.origin is Origin.FATAL or failure.ends_run:
        # A shell script goes on after one of its helpers was stopped.
        return failure.notice in ("shell", "torchrun-signal") and event.resumed and gap.steps >= 3 and not following
    if failure.origin is Origin.TOP:
        # The other ranks may take a few more steps before they notice that one has died.
        missed = following is not None and _is_aftermath(following)
        if event.restarted or (missed and gap.steps < 50):
            return False
        return (event.resumed and gap.steps >= 2) or (event.announces_recovery and gap.steps + gap.lines >= 2)
    if failure.origin is Origin.MENTION:
        # Programs often print that an optional file is missing, and go on.
        limit = 1 if failure.counts_only_as_last_line else 25 if failure.match.cause is not UNCAUGHT else 4
        return event.announces_recovery or gap.steps > 0 or gap.lines >= limit
    if event.restarted and failure.origin is Origin.HANDLER and not event.announces_recovery:
        return False
    if event.announces_recovery:
        return not following or gap.steps + gap.lines > 1
    if event.resumed and gap.steps and following is not None and not _is_aftermath(following):
        return True
    return gap.steps >= 2 or gap.lines >= (2 if gap.steps and not following else 30)


def _is_aftermath(failure: Failure) -> bool:
    return failure.weight > Weight.LOGGED and not failure.is_of_helper and not failure.is_from_outside
