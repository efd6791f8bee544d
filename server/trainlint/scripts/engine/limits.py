"""Which calls the walk enters. One that it does not enter has an unknown result, and may have changed its arguments.

docs/scripts.md states these rules and limits.
"""

from collections.abc import Sequence

from trainlint.scripts import effects
from trainlint.scripts.engine.machine import Machine
from trainlint.scripts.engine.trace import Call, Invocation
from trainlint.scripts.engine.values import Bound, Function, Value, held, is_module, options
from trainlint.scripts.syntax.uses import uses_of

MAX_CALL_DEPTH = 20
MAX_BLOCK_DEPTH = 80
MAX_DEPTH_FROM_UNCALLED = 1  # calls into other files, from a function that nothing calls
MAX_STATEMENTS = 30_000  # in one program; after that only the script's own functions are entered, once each
# A function is entered twice, and then again until its calls add up to this many statements.
REPEATED_STATEMENTS = 400  # where it is the script's own, or has to do with training
REPEATED_HELPER_STATEMENTS = 40


def enters(m: Machine, function: Function, arguments: Sequence[Value], call: Call | None) -> bool:
    node, source = function.node, function.scope.source
    if node in m.stack or len(m.stack) >= MAX_CALL_DEPTH or m.block.depth >= MAX_BLOCK_DEPTH:
        return False
    earlier = m.calls.get(node, 0)
    if m.statements > MAX_STATEMENTS:
        m.is_cut_short = True
        return source is m.main and not earlier
    uses = uses_of(source, node)
    walked = earlier * max(uses.statements, 1) if earlier > 1 else 0
    if source is m.main or m.enters_all:
        return walked < REPEATED_STATEMENTS
    summary = m.summary(function)
    if not summary.effects.isdisjoint(effects.TRAINING_LOOP):
        return walked < REPEATED_STATEMENTS
    if m.is_past_script and _depth_outside(m) >= MAX_DEPTH_FROM_UNCALLED:
        return False
    if not summary.effects.isdisjoint(effects.TRAINING):
        return walked < REPEATED_STATEMENTS
    if walked >= REPEATED_HELPER_STATEMENTS:
        return False
    if not summary.effects.isdisjoint(effects.NETWORK):
        return True
    matters = uses.changes_objects or (uses.returns and not (call and call.discarded))
    is_handed = any(_is_followed(m, one) for given in arguments for one in (given, *held(given)))
    return (matters and summary.is_plain) or is_handed


def _depth_outside(m: Machine) -> int:
    """How many of the calls that are being walked are of functions in other files."""
    return sum(call.function.scope.source is not m.main for call in m.block.around(Invocation))


def _is_followed(m: Machine, value: Value) -> bool:
    """Whether the rules ask what happens to a value, or it is a function that does something that they ask about."""
    for one in options(value):
        target = one.target if type(one) is Bound else one
        if type(target) is Function and not m.summary(target).effects.isdisjoint(effects.TRAINING):
            return True
        if one.made_by and not one.made_by.api.effects.isdisjoint(effects.TRAINING_OBJECTS):
            return True
        if is_module(one):
            return True
    return False
