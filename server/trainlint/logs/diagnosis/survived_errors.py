"""Tells the failures that may have ended a run from those that it survived."""

from collections import defaultdict

from trainlint.logs.causes import UNCAUGHT
from trainlint.logs.diagnosis.failures import PASSES_ON, LogFailure
from trainlint.logs.events import LineCounts, Origin, Weight

_TIMES_UNTIL_ROUTINE = 3  # that a run has survived one handler's error
_TIMES_ACROSS_RANKS = 50  # where each time it is another rank: a few ranks may die while the others take steps
# Copies of an error that show it was caught, even with no step between them. Unlabelled ones may be of many ranks.
_FLOOD_OF_ONE_RANK, _FLOOD_WITHOUT_RANKS = 10, 200


def with_cell_errors_joined(failures: list[LogFailure]) -> list[LogFailure]:
    """A notebook's runner raises an error of its own, and quotes the cell's much later. That one takes its place."""
    wrapper: LogFailure | None = None
    replaced = set()
    for failure in failures:
        if failure.verdict.quotes_cell:
            wrapper = failure
        elif wrapper is not None and failure.first.in_notebook:
            failure.wrappers.insert(0, (wrapper.place, PASSES_ON))
            replaced.add(id(wrapper))
            wrapper = None
    return [failure for failure in failures if id(failure) not in replaced]


def without_quotations(failures: list[LogFailure]) -> list[LogFailure]:
    """A bug report quotes its error in the title, and a handler logs it again, with no traceback."""
    traced = {failure.wording[:40] for failure in failures if failure.origin is not Origin.MENTION}
    return [
        failure
        for failure in failures
        if failure.origin is not Origin.MENTION or not any(wording in failure.wording for wording in traced if wording)
    ]


def set_aside(failures: list[LogFailure], end: LineCounts) -> tuple[list[LogFailure], list[LogFailure]]:
    """The failures that may have ended a run, and those that it survived. Judged from the end backwards."""
    fatal: list[LogFailure] = []
    survived: list[LogFailure] = []
    for failure in reversed(failures):
        following = next((f for f in reversed(fatal[-20:]) if f.weight is not Weight.HARMLESS), None)
        gap = (following.before if following else end).since(failure.after)
        (survived if _was_survived(failure, gap, following) else fatal).append(failure)
    # An error that the same handler caught before without harm did not end the run by being the last.
    harmless = {failure.key for failure in survived if failure.origin is not Origin.TOP}
    if fatal and fatal[0].key in harmless:
        survived.append(fatal.pop(0))
    routine = _routine_errors(failures, survived)
    survived += [failure for failure in fatal if id(failure) in routine]
    return [failure for failure in reversed(fatal) if id(failure) not in routine], survived


def _routine_errors(failures: list[LogFailure], survived: list[LogFailure]) -> set[int]:
    """The ids of errors that one handler catches again and again, however little is printed between them."""
    groups: defaultdict[object, list[LogFailure]] = defaultdict(list)
    launches = 0
    for failure in failures:
        launches += failure.closes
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
            # The last of those from the top of the script may be the one that nothing caught.
            routine.update(id(f) for f in group[: None if is_caught or is_followed else -1] if not f.last.restarted)
    # A traceback that starts in text which was left out may have lost the user's frame.
    kinds = {_kind(failure) for failure in failures if id(failure) in routine}
    cut = (f for f in failures if f.before.blind and f.frame is None and f.origin is Origin.HANDLER)
    return routine | {id(failure) for failure in cut if _kind(failure) in kinds}


def _kind(failure: LogFailure) -> tuple[str, str]:
    return failure.verdict.cause.name, failure.evidence.head.partition(":")[0]


def _may_be_cause(failure: LogFailure) -> bool:
    return failure.weight <= Weight.STOP and failure.verdict.cause.name != "collective-timeout"


def _was_survived(failure: LogFailure, gap: LineCounts, following: LogFailure | None) -> bool:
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
    if event.resumed and gap.steps and following is not None and not _is_aftermath(following):
        return True
    return gap.steps >= 2 or gap.lines >= (2 if gap.steps and not following else 30)


def _is_aftermath(failure: LogFailure) -> bool:
    return failure.weight > Weight.LOGGED and not failure.is_of_helper and not failure.is_from_outside
