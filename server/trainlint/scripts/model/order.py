"""What comes before what, and on which paths.

A loop's body stands once in a trace, so "before" means within one round. Events of different detached functions have
no order.
"""

import ast
from collections.abc import Iterator

from trainlint.scripts.engine.logic import truth
from trainlint.scripts.engine.trace import Arm, Block, Event, Invocation, Loop
from trainlint.scripts.engine.values import Carried, Either, Element, Value
from trainlint.scripts.syntax.source import FunctionNode, Place, Source


def exclusive(one: Event, other: Event) -> bool:
    """Whether no single pass through the code meets both: they lie in opposite arms, or under opposite tests."""
    mine, theirs = one.block, other.block
    return mine.facts is not theirs.facts and (_contradicts(mine, theirs) or _contradicts(theirs, mine))


def _contradicts(block: Block, other: Block) -> bool:
    return any(truth(condition, other.facts) is (not holds) for condition, holds in block.facts.items())


def ordered(one: Event, other: Event) -> bool:
    """Whether the trace's order says anything about the two."""
    first, second = (one, other) if one.index < other.index else (other, one)
    return first.block.detached is None or second.block.within(first.block.detached)


def precedes(one: Event, other: Event) -> bool:
    """Whether `one` comes first on a path that meets both."""
    return one.index < other.index and ordered(one, other) and not exclusive(one, other)


def may_precede(one: Event, other: Event) -> bool:
    """Whether nothing rules out that `one` has happened when `other` does, in this round or an earlier one."""
    if (one.block.detached and one.block.detached is not other.block.detached) or not ordered(one, other):
        return True
    if other.block.detached and not one.block.within(other.block.detached):
        return True
    if loops := shared_loops(one, other):
        return not exclusive_for_good(one, other, loops[0])
    return one.index < other.index and not exclusive(one, other)


def exclusive_for_good(one: Event, other: Event, loop: Loop) -> bool:
    """Exclusive, and by a test that comes out the same in every round of the loop."""
    return any(
        truth(condition, theirs.facts) is (not holds) and not varies(condition, loop)
        for mine, theirs in ((one.block, other.block), (other.block, one.block))
        for condition, holds in mine.facts.items()
    )


def varies(value: Value, loop: Loop) -> bool:
    """Whether a value can differ from one round of a loop to the next."""
    pending, seen = [value], {value}
    for one in pending:
        if isinstance(one, (Element, Carried)):
            if one.loop.within(loop):
                return True
        elif one.made_by is not None and one.made_by.block.within(loop):
            return True
        parts = (one.condition, *one.inputs) if isinstance(one, Either) else one.inputs
        if not parts and getattr(one, "name", None) == "":
            return True  # nothing at all is known of it
        pending += [part for part in parts if part not in seen]
        seen.update(parts)
    return False


def shared_loops(one: Event, other: Event) -> list[Loop]:
    """The loops around both, outermost first."""
    return [loop for loop in one.block.loops if loop in other.block.loops]


def open_arms(event: Event, given: Block, *, defaults: bool = False) -> list[Arm]:
    """The arms around an event that reaching `given` does not imply, innermost first.

    With `defaults`, an arm that the script's default settings take counts as implied.
    """
    return [
        arm
        for arm in event.block.around(Arm)
        if truth(arm.condition, given.facts, defaults=defaults) is not arm.taken and not given.within(arm)
    ]


def surely_precedes(one: Event, other: Event, *, defaults: bool = True) -> bool:
    """Whether every path to `other` passes `one` first. Each loop is taken to run at least once."""
    return precedes(one, other) and not open_arms(one, other.block, defaults=defaults)


def statements_to(event: Event) -> Iterator[tuple[Block, Place]]:
    """The event's statement, then each loop and call around it, outward: each with the block that it stands in."""
    yield event.block, Place(event.source, event.statement)
    for block in event.block.outward():
        if isinstance(block, Loop) and isinstance(block.place.node, ast.stmt) and block.parent:
            yield block.parent, block.place
        elif isinstance(block, Invocation) and block.call is not None:
            yield block.call.block, Place(block.call.source, block.call.statement)


def between(event: Event, first: Event, last: Event) -> bool:
    """Whether an event may happen after one and before another, in one round."""
    return first.index < event.index < last.index and not exclusive(event, first) and not exclusive(event, last)


def in_every_round(event: Event, loop: Loop) -> bool:
    """Whether a test that may come out differently from round to round does not stand before an event."""
    return not any(varies(arm.condition, loop) for arm in event.block.around(Arm) if arm.within(loop))


def side_by_side(one: Event, other: Event) -> tuple[ast.stmt, ast.stmt, Source] | None:
    """The two statements of one block of code that hold, or call, the two events."""
    theirs = {statement for _, statement in statements_running(other)}
    for source, statement in statements_running(one):
        if match := next((node for node in source.siblings(statement) if node in theirs), None):
            return None if match is statement else (statement, match, source)
    return None


def statements_running(event: Event) -> Iterator[tuple[Source, ast.stmt]]:
    """The statements that are running when an event happens, innermost first. A `def` is not one of them."""
    for _, (source, node) in statements_to(event):
        for statement in (node, *source.ancestors(node)) if isinstance(node, ast.stmt) else ():
            if isinstance(statement, (FunctionNode, ast.ClassDef)):
                break
            yield source, statement
