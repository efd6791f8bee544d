"""Optimizers and gradient scalers, and the steps that they take."""

import re
from typing import NamedTuple

from trainlint.scripts.engine.logic import truth
from trainlint.scripts.engine.trace import Call, Event
from trainlint.scripts.engine.values import Attribute, Const, Instance, Item, Value, objects
from trainlint.scripts.frameworks import torch
from trainlint.scripts.model.escapes import handed_over
from trainlint.scripts.model.modules import Part, Selection, parts, selections
from trainlint.scripts.model.program import Program, made_by, may_be_same, once, skipped_says
from trainlint.scripts.syntax.source import Place

_OPTIMIZER_PACKAGES = ("torch.optim.", "paddle.optimizer.", "paddle.fluid.optimizer.")
_NOT_OPTIMIZERS = (".lr_scheduler.", ".swa_utils.", ".lr.")
_OPTIMIZER_NAME = re.compile(r"(?i)^(?!.*sched)(?:.*optim.*|(?:.*_)?opt(?:_.*|[a-z0-9]?))$")
_ONLY_READS_AN_OPTIMIZER = re.compile(r"(?i)sched|warmup|lr\b|learning_rate|save|log|resume|load")
CLEARS = ("zero_grad", "clear_grad", "clear_gradients")


def builds_optimizer(call: Call) -> bool:
    name = call.name
    in_package = name.startswith(_OPTIMIZER_PACKAGES) and not any(part in name for part in _NOT_OPTIMIZERS)
    return in_package and name.rpartition(".")[2][:1].isupper()


@once
def optimizers_built(program: Program) -> list[Call]:
    return list(filter(builds_optimizer, program.named_under(*_OPTIMIZER_PACKAGES)))


def constructions(optimizer: Value) -> list[Call] | None:
    """The framework calls that may have built an optimizer. None where it may come from elsewhere."""
    makers = [one.made_by for one in objects(optimizer)]
    known = [call for call in makers if call is not None and builds_optimizer(call)]
    return known if known and len(known) == len(makers) else None


def given_parameters(construction: Call) -> list[Selection]:
    position = 0 if construction.name.startswith("torch.") else None
    given = construction.argument(position, "params", "parameters", "parameter_list")
    return selections(given, construction) if given else []


def held_parts(program: Program, optimizer: Value) -> set[Part] | None:
    """The parts whose parameters an optimizer may hold. None where its construction is not seen."""
    built = constructions(optimizer)
    if built is None:
        return None
    return {part for call in built for one in given_parameters(call) for part in parts(program, one.module, one.at)}


def is_optimizer(program: Program, value: Value, spelled: str) -> bool:
    """Built as an optimizer, or of unknown origin and called one."""
    candidates = objects(value)
    if any(one.made_by and builds_optimizer(one.made_by) for one in candidates):
        return True
    if any(isinstance(one, Instance) or (one.made_by and one.made_by.name.startswith("torch.")) for one in candidates):
        return False
    return bool(candidates) and _OPTIMIZER_NAME.match(spelled.rpartition(".")[2].partition("[")[0]) is not None


def are_different(program: Program, one: Value, other: Value) -> bool:
    """Whether two optimizers are certainly not one object under two names."""
    if may_be_same(one, other):
        return False
    if constructions(one) and constructions(other):
        return True
    if any(isinstance(v, (Attribute, Item)) and may_be_same(v.base, w) for v, w in ((one, other), (other, one))):
        return False  # a wrapper, and the optimizer in it
    stepped = [step.optimizer for step in steps(program)]
    return one in stepped and other in stepped


def lent_out(program: Program, value: Value) -> list[Call]:
    """The calls out of sight that may step, clear or update an optimizer or a scaler that they can get at."""
    return [call for call in handed_over(program, value) if _may_drive(program, call)]


def _may_drive(program: Program, call: Call) -> bool:
    if call.skipped and _ONLY_READS_AN_OPTIMIZER.search(call.skipped.name):
        return skipped_says(call, r"step\w*\(|_grad\w*\(|scaler\w*\.update|unscale")
    if call.skipped:
        return skipped_says(call, r"step|grad|update|optim|scaler|train")
    if call.method in ("step", "unscale_") and call.receiver and is_scaler(program, call.receiver):
        return False
    return not _ONLY_READS_AN_OPTIMIZER.search(call.name or call.method)


def is_scaler(program: Program, value: Value) -> bool:
    """A `GradScaler`, or something of unknown origin that is used as only a scaler is."""
    if made_by(value, *torch.SCALERS):
        return True
    if any(isinstance(one, Instance) or (one.made_by and one.made_by.name) for one in objects(value)):
        return False
    scaled = {call.result for call in program.methods_on(value, "scale")}
    if any(call.receiver in scaled for call in program.methods("backward")) or program.methods_on(value, "unscale_"):
        return True
    return any(
        call.receiver_place.code.lower().endswith("scaler")
        and len(call.args) == 1
        and not isinstance(call.args[0], Const)
        for call in program.methods_on(value, "step")
    )


def is_off(scaler: Value, at: Event, *, defaults: bool) -> bool:
    """Whether a scaler was built with `enabled=False`. With `defaults`, a setting that defaults to off counts."""
    flags = [
        call.argument(5 if call.name == "torch.amp.GradScaler" else 4, "enabled")
        for call in made_by(scaler, *torch.SCALERS)
    ]
    return bool(flags) and all(flag and truth(flag, at.block.facts, defaults=defaults) is False for flag in flags)


class Step(NamedTuple):
    """`optimizer.step()`, or `scaler.step(optimizer)`."""

    call: Call
    optimizer: Value
    scaler: Value | None

    @property
    def written(self) -> Place:
        """Where this call names the optimizer."""
        place = self.call.argument_place(0, "optimizer") if self.scaler else None
        return place or self.call.receiver_place

    @property
    def spelled(self) -> str:
        return self.written.code


class ScalerStep(NamedTuple):
    call: Call
    scaler: Value
    optimizer: Value


@once
def steps(program: Program) -> list[Step]:
    found = []
    for call in program.methods("step", "minimize"):
        receiver, first = call.receiver, call.argument(0, "optimizer")
        if receiver is None:
            continue
        if first is not None and (is_scaler(program, receiver) or made_by(receiver, "paddle.amp.GradScaler")):
            found.append(Step(call, first, receiver))
        elif is_optimizer(program, receiver, call.receiver_place.code):
            found.append(Step(call, receiver, None))
    return found


def scaler_steps(program: Program) -> list[ScalerStep]:
    """Every `scaler.step(optimizer)` of PyTorch's."""
    return [
        ScalerStep(step.call, step.scaler, step.optimizer)
        for step in steps(program)
        if step.scaler and step.call.method == "step" and not made_by(step.scaler, "paddle.amp.GradScaler")
    ]
