"""Which values are tensors."""

from trainlint.scripts.effects import E
from trainlint.scripts.engine.logic import text_of
from trainlint.scripts.engine.values import (
    Attribute,
    Element,
    Instance,
    Item,
    Operation,
    Result,
    Value,
    is_a,
    is_module,
    objects,
)
from trainlint.scripts.model.program import Program, made_by, member_does, once

MAX_STEPS = 12
_ARITHMETIC = ("Add", "Sub", "Mult", "Div", "MatMult", "Pow", "USub")


def is_tensor(value: Value, steps: int = MAX_STEPS) -> bool:
    """Whether a value is certainly a tensor, or a tuple of them."""
    candidates = objects(value)
    return steps > 0 and bool(candidates) and all(_is_tensor(one, steps // len(candidates) - 1) for one in candidates)


def _is_tensor(value: Value, steps: int) -> bool:
    if isinstance(value, Result):
        call = value.made_by
        if call.name:
            return call.does(E.TENSOR)
        if call.receiver is not None:
            return call.does(E.TENSOR) and is_tensor(call.receiver, steps)
        is_layer = isinstance(call.callee, Result) and call.callee.wraps is None and is_module(call.callee)
        return is_layer and not is_a(call.callee, E.RETURNS_RECORD)
    if isinstance(value, Operation):
        return value.operator in _ARITHMETIC and any(is_tensor(one, steps // 2) for one in value.inputs)
    if isinstance(value, Attribute):
        is_weight = value.name in ("weight", "bias") and isinstance(value.base, Result) and is_module(value.base)
        return is_weight or (value.name in ("data", "grad", "T") and is_tensor(value.base, steps))
    if isinstance(value, Item):
        return _is_batch(value.base) or is_tensor(value.base, steps)
    return isinstance(value, Element) and is_a(value.base, E.LISTS_PARAMETERS) and not is_a(value.base, E.GIVES_NAMES)


def _is_batch(value: Value) -> bool:
    """What the default collation returns. A batch of another making may be an object that moves in place."""
    loaders = made_by(value.base, E.LOADER) if isinstance(value, Element) else []
    return bool(loaders) and not any(call.spread or call.given("collate_fn") for call in loaders)


def names_gpu(device: Value) -> bool:
    """Whether a value is the name of a GPU, or a text that starts with one."""
    parts = device.inputs if isinstance(device, Operation) else [device]
    return next(filter(None, map(text_of, parts)), "").startswith("cuda")


def is_used_as_tensor(program: Program, value: Value) -> bool:
    """Whether a framework's layer or loss gets a value, or the code uses a member that only a tensor has."""
    if any(isinstance(one, Instance) for one in objects(value)):
        return False
    members = (name for one in objects(value) for name in one.attrs if isinstance(name, str))
    return value in _given_as_tensors(program) or any(member_does(name, E.ONLY_OF_TENSORS) for name in members)


@once
def _given_as_tensors(program: Program) -> set[Value]:
    found: set[Value] = set()
    for call in (one for one in (*program.doing(E.LOSS), *program.object_calls) if not one.followed):
        if call.does(E.LOSS) or is_a(call.callee, E.LOSS):
            found.update(call.args[:2])
        elif is_a(call.callee, E.HAS_WEIGHT_AND_BIAS):
            found.update(call.args[:1])
    return found
