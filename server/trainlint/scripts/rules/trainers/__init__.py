"""Rules for the arguments of trainers, and for their models, adapters and datasets."""

from collections.abc import Iterator

from trainlint.findings import Severity
from trainlint.messages import Message, listed_with_and, sentences
from trainlint.scripts.engine.contracts import Fault
from trainlint.scripts.engine.trace import Call
from trainlint.scripts.fixes.arguments import keyword_of, literal, set_argument
from trainlint.scripts.model.frameworks.constraints import Violation, violations
from trainlint.scripts.model.program import Program
from trainlint.scripts.rules import Report
from trainlint.scripts.syntax.source import Place


def broken_constraints(program: Program, fault: Fault) -> Iterator[Report]:
    """The reports of a rule whose checks are the `constraints` of the libraries' entries."""
    for found in violations(program, fault):
        start, place = found.reading.start, _place_of(found.call, found.role) or found.call.callee_place
        read = [(_place_of(call, role), keyword_of(call, role)) for call, role in found.reading.values]
        related = [(at, Message("`{name}` is set here", name=name)) for at, name in read if at and at != place]
        related += [(at, Message("the columns are set here")) for at in found.reading.places]
        related += [(at, Message("the function ends here")) for at in found.reading.ends]
        related += [] if place == start.callee_place else [(start.callee_place, Message("the call that needs it"))]
        is_error = found.constraint.raises and found.reading.is_certain
        yield Report(
            found.call,
            Severity.ERROR if is_error else Severity.WARNING,
            sentences(found.message, _settings(found)),
            related,
            [set_argument(found.call, found.role, found.cure)] if found.cure is not None else [],
            place,
            explains=[found.call.place] if is_error else [],
        )


def _place_of(call: Call, role: str) -> Place | None:
    return call.keyword_place(keyword_of(call, role)) or call.written(role)


def _settings(found: Violation) -> Message | None:
    """Where a flag or a file decides, the values that were assumed."""
    read = found.reading.values.items()
    shown = [f"`{keyword_of(*key)}={literal(value)}`" for key, value in read if isinstance(value, (str, int, float))]
    if found.reading.is_certain or not shown:
        return None
    return Message("The current settings give {values}.", values=listed_with_and(shown))
