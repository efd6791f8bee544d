"""Backward passes, what feeds them, and where gradients are on and off."""

from typing import NamedTuple

from trainlint.scripts.engine.logic import truth
from trainlint.scripts.engine.trace import Block, Call, Event, Invocation, Loop, With
from trainlint.scripts.engine.values import Attribute, Element, External, Item, Value, held, objects, sources
from trainlint.scripts.frameworks import torch
from trainlint.scripts.model import order
from trainlint.scripts.model.optimizers import is_scaler, steps
from trainlint.scripts.model.program import Program, may_be_same, once

_SWITCHES = ("torch.set_grad_enabled", "torch.autograd.set_grad_enabled", "paddle.set_grad_enabled")


class Backward(NamedTuple):
    """`loss.backward()`. With `scaler.scale(loss).backward()`, `scaled_by` is that scaler."""

    call: Call
    loss: Value
    scaled_by: Value | None


@once
def backwards(program: Program) -> list[Backward]:
    """The backward passes of tensors, which `accelerator.backward(loss)` and its like are not."""
    found = []
    for call in program.methods("backward"):
        if call.receiver is None or call.followed or call.skipped or call.args or call.keywords.keys() & {"loss"}:
            continue
        scaling = next((one.made_by for one in objects(call.receiver) if _scales(program, one.made_by)), None)
        if scaling is not None:
            found.append(Backward(call, scaling.args[0], scaling.receiver))
        else:
            found.append(Backward(call, call.receiver, None))
    return found


def _scales(program: Program, call: Call | None) -> bool:
    return bool(call and call.method == "scale" and call.args and call.receiver and is_scaler(program, call.receiver))


@once
def gradient_sources(program: Program) -> list[Call]:
    """Every call that may compute gradients, whatever its form."""
    return [call for call in program.matching(r"backward|autograd\.grad|paddle\.grad|func\.grad") if not call.followed]


def backwards_of(program: Program, step: Call) -> list[Backward]:
    """The backward passes whose gradients a step takes: those before it in its round, since any other step."""

    def collect() -> list[Backward]:
        before = [one for one in backwards(program) if order.precedes(one.call, step)]
        others = [one.call for one in reversed(steps(program)) if order.precedes(one.call, step)]
        fresh = [one for one in before if not any(order.precedes(one.call, other) for other in others)]
        return fresh or before[-1:]

    return program.remember((backwards_of, step), collect)


def training_loop(program: Program, step: Call) -> Loop | None:
    """The innermost loop in whose rounds one optimizer takes this step again, with a backward pass for it."""
    passes = [one.call for one in backwards(program) if not order.exclusive(one.call, step)]
    optimizer = next(one.optimizer for one in steps(program) if one.call is step)
    loops = (loop for loop in reversed(step.block.loops) if loop.repeats and not _changes_in(optimizer, loop))
    return next((loop for loop in loops if any(loop in one.block.loops for one in passes)), None)


def _changes_in(optimizer: Value, loop: Loop) -> bool:
    """Whether each round has an optimizer of its own, built in it or taken from a list."""
    if loop.element is not None and any(may_be_same(optimizer, one) for one in (loop.element, *held(loop.element))):
        return True
    while isinstance(optimizer, (Attribute, Item)):
        if isinstance(optimizer, Item) and order.varies(optimizer.key, loop):
            return True
        optimizer = optimizer.base
    return all(
        one.loop is loop if isinstance(one, Element) else one.made_by is not None and one.made_by.block.within(loop)
        for one in objects(optimizer)
    )


def feeding_calls(program: Program, loss: Value) -> set[Call]:
    """The calls that a value was computed by, with the project's own calls that they happened in."""
    return program.remember((feeding_calls, loss), lambda: _feeding_calls(loss))


def _feeding_calls(loss: Value) -> set[Call]:
    found: set[Call] = set()
    seen: set[Block] = set()
    for call in (one.made_by for one in sources(loss) if one.made_by):
        found.add(call)
        for block in call.block.outward():
            if block in seen:
                break
            seen.add(block)
            if isinstance(block, Invocation) and block.call:
                found.add(block.call)
    return found


def manager_name(manager: Value) -> str:
    """The outside name of a context manager or a decorator, called or not."""
    return manager.name if isinstance(manager, External) else manager.made_by.name if manager.made_by else ""


def grad_enabled(event: Event) -> bool | None:
    """Whether the `with` blocks and decorators around an event leave gradients on. None where that is not known."""
    for block in event.block.around(With):
        for manager in reversed(block.managers):
            states = {_sets_grad(one, event) for one in objects(manager)} - {""}
            if states:
                return None if len(objects(manager)) > 1 or states == {"?"} else states == {"on"}
    return True


def _sets_grad(manager: Value, at: Event) -> str:
    name, call = manager_name(manager), manager.made_by
    if name in _SWITCHES or (name == "torch.inference_mode" and call and call.arguments):
        flag = truth(call.arguments[0], at.block.facts) if call and call.arguments else None
        return "?" if flag is None else "on" if flag is (name in _SWITCHES) else "off"
    if name in torch.NO_GRAD:
        return "off"
    if name == "torch.enable_grad":
        return "on"
    harmless = ("torch.", "paddle.", "builtins.", "contextlib.null", "tqdm.", "hydra.", "click.")
    return "" if name.startswith(harmless) else "?"


def code_within(program: Program, block: Loop) -> str:
    """The text of a loop and of every function that is called in it."""
    inside = (event for event in program.events if event.scope.function and event.block.within(block))
    functions = dict.fromkeys(e.scope.function.place for e in inside if e.scope.function and _is_called_in(e, block))
    return "\n".join([block.place.code, *(place.code for place in functions)])


def _is_called_in(event: Event, block: Block) -> bool:
    return any(call.depth > block.depth for call in event.block.around(Invocation)[:1])
