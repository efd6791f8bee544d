"""Which calls are followed. A call that is not has an unknown result, and may have done anything to its arguments.

The walk spends its time on the script's own file and on functions that train. Each other topic has an allowance, so
that plotting and logging cannot use up what the network needs. docs/scripts.md states these limits.
"""

import ast
from collections.abc import Sequence
from enum import Enum, auto

from trainlint.scripts.engine.machine import Machine
from trainlint.scripts.engine.topics import Topic, Vocabulary, profile_of
from trainlint.scripts.engine.values import Function, Value

MAX_CALL_DEPTH = 20
MAX_BLOCK_DEPTH = 80
MAX_STATEMENTS = 30_000  # in one program; after that only the script's own functions are followed, once each
SHORT_FUNCTION = 6  # statements
PHASE = 80  # a function of more statements is a whole phase of the program, and no helper
MAX_DETOUR = 3  # calls in a row of functions that have nothing to do with training


class Reserve(Enum):
    """Pays for a function of any topic whose own allowance is used up."""

    SHORT = auto()
    ENTRUSTED = auto()  # it is handed a network, an optimizer or their like


# How many statements of other files one program may walk.
ALLOWANCES: dict[Topic | Reserve, int] = {
    Topic.TRAINING: 3_000,
    Topic.SETTING_UP: 300,
    Topic.LEADS_THERE: 400,
    Topic.NETWORK: 400,
    Topic.OTHER: 250,
    Reserve.SHORT: 400,
    Reserve.ENTRUSTED: 300,
}
# How much dearer they are for a script that does not speak of training, and from a function that nothing calls.
IDLE_PRICE, UNCALLED_PRICE = 3, 8
LONG_SCRIPT = 25_000  # characters; each such length adds one to the price, as a long script does more of its own work

# A function is followed again until its calls add up to this many statements.
OWN_STATEMENTS = 200  # the script's own, where it has to do with training
BUSY_STATEMENTS = 150  # another file's, where it trains or is short
OTHER_STATEMENTS = 60
UNCALLED_STATEMENTS = 20  # the script's other functions, from one that nothing calls
PHASE_CALLS = 2

# A thorough walk has one allowance, for all that does not lead to training and is not short.
THOROUGH_ALLOWANCE = 3_000
THOROUGH_REPEATS = 400  # statements


def price_for(script: str, vocabulary: Vocabulary) -> int:
    return min(1 + len(script) // LONG_SCRIPT, IDLE_PRICE) if vocabulary.speaks_of_training(script) else IDLE_PRICE


def admit(m: Machine, function: Function, arguments: Sequence[Value]) -> Topic | None:
    """Decide on a call. One that is to be followed is paid for, and its topic is returned."""
    node, source = function.node, function.scope.source
    if node in m.stack or len(m.stack) >= MAX_CALL_DEPTH or m.block.depth >= MAX_BLOCK_DEPTH:
        return None
    calls = m.calls.get(node, 0)
    if m.statements > MAX_STATEMENTS:
        return Topic.TRAINING if source is m.main and not calls else None
    if isinstance(node, ast.Lambda):
        return Topic.TRAINING if calls < OWN_STATEMENTS else None
    topic, size = profile_of(m.library.vocabulary, source, node)
    if source is m.main:
        return Topic.TRAINING if calls * size < _own_limit(m, topic, size) else None
    fits = _is_within_reason(m, topic, size, calls) if m.is_thorough else _is_paid(m, topic, size, calls, arguments)
    return topic if fits else None


def _is_paid(m: Machine, topic: Topic, size: int, calls: int, arguments: Sequence[Value]) -> bool:
    """The quick walk's choice for a function of another file."""
    if m.is_guessing and m.stack and getattr(m.stack[0], "name", "").startswith("test_"):
        return False  # what a unit test calls is judged through the scripts that use it
    if calls * size >= (BUSY_STATEMENTS if topic is Topic.TRAINING or size <= SHORT_FUNCTION else OTHER_STATEMENTS):
        return False
    for account in (topic, Reserve.SHORT, Reserve.ENTRUSTED):
        price = size * (UNCALLED_PRICE if m.is_guessing else 1 if account is Topic.TRAINING else m.price)
        if m.spent[account] + price <= ALLOWANCES[account] and _may_pay(m, account, size, arguments):
            m.spent[account] += price
            return True
    return False


def _is_within_reason(m: Machine, topic: Topic, size: int, calls: int) -> bool:
    """The thorough walk's choice for a function of another file."""
    if topic >= Topic.LEADS_THERE or size <= SHORT_FUNCTION:
        return calls < PHASE_CALLS or calls * size < THOROUGH_REPEATS
    if calls * size >= BUSY_STATEMENTS or m.spent[Topic.OTHER] >= THOROUGH_ALLOWANCE:
        return False
    m.spent[Topic.OTHER] += size
    return True


def _own_limit(m: Machine, topic: Topic, size: int) -> int:
    if m.is_thorough:
        return max(size * PHASE_CALLS, THOROUGH_REPEATS)
    if size > PHASE:
        return size * (1 if m.is_guessing else PHASE_CALLS)
    if topic >= Topic.LEADS_THERE:
        return OWN_STATEMENTS
    return UNCALLED_STATEMENTS if m.is_guessing else OTHER_STATEMENTS


def repeats_phase(m: Machine, function: Function) -> bool:
    node = function.node
    if isinstance(node, ast.Lambda) or node not in m.calls:
        return False
    return profile_of(m.library.vocabulary, function.scope.source, node).statements > PHASE


def _may_pay(m: Machine, account: Topic | Reserve, size: int, arguments: Sequence[Value]) -> bool:
    if account is Reserve.SHORT:
        return size <= SHORT_FUNCTION
    if account is Reserve.ENTRUSTED:
        return any(map(m.library.vocabulary.is_watched, arguments))
    return account is not Topic.OTHER or m.detour < MAX_DETOUR
