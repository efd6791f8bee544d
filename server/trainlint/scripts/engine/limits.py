"""Which calls the walk enters. One that it does not enter has an unknown result, and may have changed its arguments.

docs/scripts.md states these rules and limits.
"""

from collections.abc import Sequence

from trainlint.scripts import effects
from trainlint.scripts.effects import Effect
from trainlint.scripts.engine.machine import Machine
from trainlint.scripts.engine.trace import Call
from trainlint.scripts.engine.values import Bound, Const, Function, Mapping, Value, held, is_a, is_module, options
from trainlint.scripts.syntax.uses import uses_of

MAX_CALL_DEPTH = 20
MAX_BLOCK_DEPTH = 80
MAX_STATEMENTS = 30_000  # in one program; after that only the script's own functions are entered, once each
# A function is entered again until its calls add up to this many statements.
REPEATED_LOOP_STATEMENTS = 300  # where it can reach a part of the training loop; such a one is always entered twice
REPEATED_OPTION_STATEMENTS = 1_000  # where it declares options
REPEATED_STATEMENTS = 50

_BRINGS_INPUT = (Effect.DOWNLOADS, Effect.READS_ENVIRONMENT, Effect.PARSES_FILE)


def enters(m: Machine, function: Function, arguments: Sequence[Value], call: Call | None) -> bool:
    node, source = function.node, function.scope.source
    if node in m.stack or len(m.stack) >= MAX_CALL_DEPTH or m.block.depth >= MAX_BLOCK_DEPTH:
        return False
    earlier = m.calls.get(node, 0)
    if m.statements > MAX_STATEMENTS:
        m.is_cut_short = True
        return source is m.main and not earlier
    uses, summary = uses_of(source, node), m.summary(function)
    walked = earlier * max(uses.statements, 1)
    if summary.does(Effect.DECLARES_OPTION):
        return walked < REPEATED_OPTION_STATEMENTS
    if m.enters_all or summary.does(*effects.TRAINING_LOOP):
        return earlier < 2 or walked < REPEATED_LOOP_STATEMENTS
    if source is m.main:
        return walked < (REPEATED_LOOP_STATEMENTS if summary.does(*effects.TRAINING) else REPEATED_STATEMENTS)
    if walked >= REPEATED_STATEMENTS:
        return False
    is_near = m.scope.source is m.main
    if m.is_past_script and not (is_near and uses.statements <= REPEATED_STATEMENTS):
        return False
    if summary.does(*effects.TRAINING) or (uses.returns and summary.does(Effect.INDEXED_DATASET)):
        return True
    follows_network = is_near or m.has_training_loop
    if follows_network and summary.does(*effects.NETWORK):
        return True
    has_effect = uses.changes_objects or (uses.returns and not (call and call.discarded))
    if has_effect and (summary.is_plain or (is_near and summary.does(*_BRINGS_INPUT))):
        return True
    handed = (one for given in arguments for value in (given, *held(given)) for one in options(value))
    return any(_is_followed(m, one) or (follows_network and is_module(one)) for one in handed if type(one) is not Const)


def _is_followed(m: Machine, value: Value) -> bool:
    """Whether the rules ask what happens to a value, or it is a function that does something that they ask about."""
    target = value.target if type(value) is Bound else value
    if type(target) is Function:
        return m.summary(target).does(*effects.TRAINING)
    return is_a(value, *effects.TRAINING_OBJECTS) or (type(value) is Mapping and value.schema is not None)
