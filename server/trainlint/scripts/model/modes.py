"""Runs of a network, and whether it is in training or in evaluation mode."""

import re
from typing import NamedTuple

from trainlint.scripts.engine.logic import truth
from trainlint.scripts.engine.trace import Call, Invocation, Loop
from trainlint.scripts.engine.values import Attribute, Bound, Class, Function, Instance, Parameter, Value, objects
from trainlint.scripts.frameworks import torch
from trainlint.scripts.model.escapes import gets_whole, touched_unseen
from trainlint.scripts.model.gradients import backwards, feeding_calls, grad_enabled, gradient_sources
from trainlint.scripts.model.modules import identities, is_fully_seen, roots, same_module, tree
from trainlint.scripts.model.program import Program, once, skipped_says
from trainlint.scripts.model.readers import readers
from trainlint.scripts.syntax.source import Place
from trainlint.scripts.syntax.tokens import code_only

_DEPENDS_ON_MODE = re.compile(r"\.nn\.(?:\w*Dropout\w*|\w*BatchNorm\w*|Transformer\w*)$|vision\.models\.")


class Forward(NamedTuple):
    """`model(x)` or `model.forward(x)`, outside any other module's own `forward`."""

    call: Call
    module: Value

    @property
    def place(self) -> Place:
        return self.call.receiver_place if self.call.method == "forward" else self.call.callee_place


class ModeSwitch(NamedTuple):
    call: Call
    module: Value
    training: bool | None


@once
def mode_switches(program: Program) -> list[ModeSwitch]:
    found = []
    for call in program.methods("train", "eval"):
        module = call.receiver
        if module is None or (type(module) is Class and call.followed):
            continue
        if any(isinstance(one, Instance) and not torch.is_module(one) for one in objects(module)):
            continue
        mode = call.argument(0, "mode")
        training = False if call.method == "eval" else truth(mode, call.block.facts) if mode else True
        found.append(ModeSwitch(call, module, None if call.followed or call.skipped else training))
    return found


@once
def forwards(program: Program) -> list[Forward]:
    switched = {one for switch in mode_switches(program) for one in identities(switch.module)}
    found = []
    for call in program.named(""):
        module = call.receiver if call.method == "forward" else call.callee
        if module is None or type(module) in (Bound, Function, Class):
            continue
        if type(module) is Attribute and module.name != "module" and module not in switched:
            continue
        if switched.isdisjoint(own := identities(module)) and not any(map(torch.is_module, own)):
            continue
        if not any(block.function.name == "forward" for block in call.block.around(Invocation)):
            found.append(Forward(call, module))
    return found


@once
def training_forwards(program: Program) -> list[Forward]:
    """The runs whose result reaches a backward pass."""
    feeding = {call for one in backwards(program) for call in feeding_calls(program, one.loss)}
    runs = forwards(program) if feeding else []
    return [one for one in runs if one.call in feeding and not _gives_no_gradient(program, one.call)]


def _gives_no_gradient(program: Program, run: Call) -> bool:
    """As for a teacher, whose output is only a target."""
    used_by = [one.made_by.method if one.made_by else getattr(one, "name", "") for one in readers(program, run.result)]
    return grad_enabled(run) is False or (bool(used_by) and set(used_by) <= {"detach", "data"})


def evaluation_loop(program: Program, forward: Forward) -> Loop | None:
    """The `for` loop right around a run, if no gradient is computed in it."""
    loop = forward.call.block.loops[-1] if forward.call.block.loops else None
    if loop is None or loop.iterable is None or forward in training_forwards(program):
        return None
    computes = any(call.block.within(loop) for call in gradient_sources(program))
    return None if computes or program.unseen(r"backward|\bgrad\(", loop) else loop


def switches_reaching(program: Program, module: Value) -> list[ModeSwitch]:
    found = (one for one in mode_switches(program) if _may_switch(program, one, module))
    return program.remember((switches_reaching, module), lambda: list(found))


def _may_switch(program: Program, switch: ModeSwitch, module: Value) -> bool:
    """Whether a `train()` or `eval()` may reach a module, or a part of it. Only two known networks are told apart."""
    if same_module(switch.module, module):
        return True
    are_known = all(
        torch.is_module(one) or isinstance(one, Parameter) or _is_run(program, one)
        for value in (switch.module, module)
        for one in identities(value)
    )
    return not are_known or not roots(program, switch.module).isdisjoint(roots(program, module))


def switched_unseen(program: Program, module: Value) -> list[Call]:
    """The calls out of sight that may change a network's mode. Making or running it, or one of its layers, does not."""

    def may_switch_it(call: Call) -> bool:
        if skipped_says(call, r"\.(?:train|eval)\("):
            return True
        if call.skipped and (call.skipped.name in ("forward", "__init__") or call.receiver):
            return False
        return gets_whole(program, call, module)

    return program.remember(
        (switched_unseen, module), lambda: list(filter(may_switch_it, touched_unseen(program, module)))
    )


def _is_run(program: Program, module: Value) -> bool:
    return module in program.remember(_is_run, lambda: {m for one in forwards(program) for m in identities(one.module)})


def mode_matters(program: Program, module: Value, at: Call) -> bool | None:
    """Whether a network has dropout or batch norm. None where its inside is not known."""
    inside = list(tree(program, module, at))
    if any(one.made_by and _DEPENDS_ON_MODE.search(one.made_by.name) and not _is_idle(one.made_by) for one in inside):
        return True
    for one in inside:
        words = r"self\.training\b" + ("" if is_fully_seen(program, one) else r"|\bnn\.BatchNorm")
        if isinstance(one, Instance) and _class_says(one.cls.place, words):
            return True
    seen = (is_fully_seen(program, one) if isinstance(one, Instance) else _is_plain_layer(one) for one in inside)
    is_own = all(isinstance(one, Instance) for one in identities(module))
    is_possible = not is_own or program.mentions(r"(?i)drop|batch_?norm|\.training\b|transformer|vision\.models|timm")
    return None if is_possible and not all(seen) else False


def _class_says(place: Place, pattern: str) -> bool:
    return place.source.remember((place.node, pattern), lambda: re.search(pattern, code_only(place.code)) is not None)


def _is_idle(layer: Call) -> bool:
    rate = layer.argument(0, "p") if "Dropout" in layer.name else layer.keywords.get("dropout")
    return rate is not None and truth(rate, layer.block.facts, defaults=True) is False


def _is_plain_layer(value: Value) -> bool:
    call = value.made_by
    return bool(call and call.name.startswith(("torch.", "paddle.nn.")) and call.name != torch.LOAD) and (
        call is not None and "dropout" not in call.keywords and not call.name.startswith(("torch.hub", "torch.jit"))
    )
