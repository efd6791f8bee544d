"""An object that is handed to code out of sight may have had anything done to it."""

import sys
from collections.abc import Iterable

from trainlint.scripts.engine.trace import Call
from trainlint.scripts.engine.values import (
    Attribute,
    Const,
    Element,
    External,
    Instance,
    Mapping,
    Result,
    Seq,
    Value,
    held,
    objects,
)
from trainlint.scripts.frameworks import python, torch
from trainlint.scripts.model.modules import part_of, roots
from trainlint.scripts.model.program import Program, once

_FRAMEWORKS = ("torch", "paddle")
_TRAINS_FOR_YOU = ("paddle.Model", "paddle.distributed.fleet", "paddle.fluid.incubate", "torch.distributed.pipelining")
_MODULE_METHODS = frozenset(
    (
        *torch.RETURN_THE_MODULE,
        *("parameters", "named_parameters", "modules", "named_modules", "children", "named_children", "buffers"),
        *("state_dict", "load_state_dict", "set_state_dict", "zero_grad", "clear_gradients", "apply", "add_module"),
        *("register_buffer", "register_parameter", "share_memory", "sublayers", "__init__"),
    )
)
# What these return is part of their receiver, or their receiver itself.
_VIEWS = frozenset((*torch.RETURN_THE_MODULE, "parameters", "named_parameters", "modules", "children"))


def is_out_of_sight(call: Call) -> bool:
    """Whether a call runs code of which nothing is known."""
    if call.followed:
        return False
    if call.skipped:
        return True
    if call.name:
        package = call.name.partition(".")[0]
        known = package in _FRAMEWORKS or package in python.HARMLESS or package in sys.stdlib_module_names
        return not known or call.name.startswith(_TRAINS_FOR_YOU)
    if call.receiver is None:
        return not all(torch.is_module(one) for one in objects(call.callee))
    if call.method in python.HARMLESS_METHODS or call.method in _MODULE_METHODS:
        return False
    return not all(map(_is_understood, objects(call.receiver)))


def _is_understood(receiver: Value) -> bool:
    if isinstance(receiver, Instance):
        return all(_is_framework(base) for base in receiver.cls.outside_bases)
    return isinstance(receiver, Seq | Mapping) or (isinstance(receiver, Result) and _is_framework(receiver))


def _is_framework(value: Value) -> bool:
    name = value.name if isinstance(value, External) else value.made_by.name if value.made_by else ""
    return name.partition(".")[0] in _FRAMEWORKS and not name.startswith(_TRAINS_FOR_YOU)


def reachable(values: Iterable[Value]) -> set[Value]:
    """The objects that code holding these values can get at."""
    found = set(values)
    pending = list(found)
    for value in pending:
        parts = held(value)
        if isinstance(value, Result):
            call = value.made_by
            if call.method in _VIEWS and call.receiver:
                parts = [call.receiver]
            elif call.name.rpartition(".")[2][:1].isupper() or call.name in python.ITERATES_ARGUMENT:
                parts = list(call.arguments)  # an object keeps what it was built from
        elif isinstance(value, Element):
            parts = [value.base] if value.base.made_by and value.base.made_by.method in _VIEWS else []
        if not isinstance(value, Instance | Const | External):
            parts += [stored for stored in value.attrs.values() if not isinstance(stored, Attribute)]
        fresh = [part for part in parts if part not in found and not isinstance(part, Const)]
        found.update(fresh)
        pending += fresh
    return found


@once
def _out_of_sight(program: Program) -> list[Call]:
    return list(filter(is_out_of_sight, program.calls))


@once
def _hand_overs(program: Program) -> dict[Value, list[Call]]:
    found: dict[Value, list[Call]] = {}
    for call in _out_of_sight(program):
        given = [argument for argument in call.arguments if not isinstance(argument, Const)]
        given += [one for one in objects(call.receiver or call.callee) if isinstance(one, Instance)]
        for value in reachable(given):
            found.setdefault(value, []).append(call)
    return found


def handed_over(program: Program, value: Value) -> list[Call]:
    """The calls, out of sight, that can get at the value through their arguments."""
    calls = _hand_overs(program)
    return list(dict.fromkeys(call for one in objects(value) for call in calls.get(one, ())))


def touched_unseen(program: Program, module: Value) -> list[Call]:
    """The calls, out of sight, that get a module or a part of it, or that are methods of its outside class."""
    touching = _touching(program)
    found = {call for root in roots(program, module) for call in touching.get(root, ())}
    return sorted(found, key=lambda call: call.index)


@once
def _touching(program: Program) -> dict[Value, list[Call]]:
    found: dict[Value, list[Call]] = {}
    for value, calls in _hand_overs(program).items():
        found.setdefault(part_of(value).root, []).extend(calls)
    for call in _out_of_sight(program):
        for receiver in objects(call.receiver) if call.receiver and call.method != "forward" else ():
            found.setdefault(part_of(receiver).root, []).append(call)
    return found
