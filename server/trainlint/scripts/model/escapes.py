"""An object that is handed to code out of sight may have had anything done to it."""

import sys
from collections import defaultdict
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
from trainlint.scripts.model.modules import identities, root_of, roots, unwrapped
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
    return isinstance(receiver, (Seq, Mapping)) or (isinstance(receiver, Result) and _is_framework(receiver))


def _is_framework(value: Value) -> bool:
    name = value.name if isinstance(value, External) else value.made_by.name if value.made_by else ""
    return name.partition(".")[0] in _FRAMEWORKS and not name.startswith(_TRAINS_FOR_YOU)


def _kept_by(value: Value) -> list[Value]:
    """What code that holds a value can get at directly."""
    parts = held(value)
    if isinstance(value, Result):
        call = value.made_by
        if call.method in _VIEWS and call.receiver:
            parts = [call.receiver]
        elif call.name.rpartition(".")[2][:1].isupper() or call.name in python.ITERATES_ARGUMENT:
            parts = list(call.arguments)  # an object keeps what it was built from
    elif type(value) is Element:
        parts = [value.base] if value.base.made_by and value.base.made_by.method in _VIEWS else []
    if value.attrs and type(value) not in (Instance, External):
        parts += [stored for stored in value.attrs.values() if type(stored) is not Attribute]
    return parts


class _Exposure:
    """All that the calls out of sight can get at, with the ways back from each value to those calls."""

    def __init__(self, program: Program) -> None:
        self.calls = list(filter(is_out_of_sight, program.calls))
        self._given: defaultdict[Value, list[Call]] = defaultdict(list)
        for call in self.calls:
            for value in call.arguments:
                self._given[value].append(call)
            for value in objects(call.receiver or call.callee):
                if type(value) is Instance:
                    self._given[value].append(call)
        receivers = (call.receiver for call in self.calls if call.receiver)
        self.holders: dict[Value, list[Value]] = {
            value: [] for value in (*self._given, *receivers) if type(value) is not Const
        }
        pending = list(self.holders)
        for value in pending:
            for part in _kept_by(value):
                if part in self.holders:
                    self.holders[part].append(value)
                elif type(part) is not Const:
                    self.holders[part] = [value]
                    pending.append(part)

    def holding(self, values: Iterable[Value]) -> set[Value]:
        """These values, and all through which they can be reached."""
        found = {value for value in values if value in self.holders}
        pending = list(found)
        for value in pending:
            fresh = [holder for holder in self.holders[value] if holder not in found]
            found.update(fresh)
            pending += fresh
        return found

    def getting(self, values: Iterable[Value]) -> set[Call]:
        return {call for value in self.holding(values) for call in self._given.get(value, ())}


@once
def _exposure(program: Program) -> _Exposure:
    return _Exposure(program)


def _in_order(calls: Iterable[Call]) -> list[Call]:
    return sorted(calls, key=lambda call: call.index)


def handed_over(program: Program, value: Value) -> list[Call]:
    """The calls, out of sight, that can get at the value through their arguments."""
    return program.remember((handed_over, value), lambda: _in_order(_exposure(program).getting(objects(value))))


def touched_unseen(program: Program, module: Value) -> list[Call]:
    """The calls, out of sight, that get a module or a part of it, or that are methods of its outside class."""

    def collect() -> list[Call]:
        inside, methods = roots(program, module), _methods_by_root(program)
        found = _exposure(program).getting(one for root in inside for one in _exposed_by_root(program).get(root, ()))
        return _in_order(found.union(*(methods.get(root, ()) for root in inside)))

    return program.remember((touched_unseen, module), collect)


def gets_whole(program: Program, call: Call, module: Value) -> bool:
    """Whether a call out of sight can get at the module itself, and not only at a part of it."""

    def holders() -> set[Value]:
        exposed, own = _exposed_by_root(program), identities(module)
        near = (one for root in set(map(root_of, own)) for one in exposed.get(root, ()))
        return _exposure(program).holding(one for one in near if unwrapped(one) in own)

    return not program.remember((gets_whole, module), holders).isdisjoint((*call.arguments, call.receiver))


@once
def _exposed_by_root(program: Program) -> dict[Value, list[Value]]:
    found: dict[Value, list[Value]] = {}
    for value in _exposure(program).holders:
        found.setdefault(root_of(value), []).append(value)
    return found


@once
def _methods_by_root(program: Program) -> dict[Value, list[Call]]:
    found: dict[Value, list[Call]] = {}
    for call in _exposure(program).calls:
        for receiver in objects(call.receiver) if call.receiver and call.method != "forward" else ():
            found.setdefault(root_of(receiver), []).append(call)
    return found
