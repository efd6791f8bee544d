"""What may still be said of a run next to error text that was not read."""

from collections.abc import Sequence

from trainlint.logs.diagnosis.failures import LogFailure
from trainlint.logs.events import Gap, LineCounts, Origin, Weight

_STEPS_APART = 5
_STEPS_UNTIL_MISSED = 50  # that the other ranks may take after one has died
_LINES_TO_RESUME = 20  # within which a run shows that it has survived a traceback


def hides_cause_before(gap: Gap, first: LogFailure, root: LogFailure) -> bool:
    """Whether the run whose first failure follows this gap may have failed inside it already."""
    between = first.before.since(gap.tally)
    if between.banners or between.restarts:
        return False
    if root.weight <= Weight.LOGGED:
        return between.steps < _STEPS_APART
    return between.steps - between.guessed < _STEPS_UNTIL_MISSED


def hides_cause_after(gap: Gap, failures: Sequence[LogFailure], root: LogFailure) -> bool:
    """Whether the run may go on into this gap, to survive its root there or to print a better one."""
    between = gap.tally.since(max(failure.after for failure in failures))
    if _shows_new_run(between) or any(failure.closes for failure in failures):
        return False
    is_settled = root.origin is Origin.FATAL or gap.first - root.place.span.line >= _LINES_TO_RESUME
    return not (root.weight is Weight.ERROR and is_settled)


def _shows_new_run(between: LineCounts) -> bool:
    return bool(between.banners or between.restarts) or between.steps - between.guessed >= _STEPS_APART
