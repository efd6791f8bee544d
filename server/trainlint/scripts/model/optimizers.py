"""Optimizers and gradient scalers, and the steps that they take."""

from typing import NamedTuple

from trainlint.scripts.engine.logic import truth
from trainlint.scripts.engine.trace import Call, Event
from trainlint.scripts.engine.values import Instance, Value, objects
from trainlint.scripts.frameworks import torch
from trainlint.scripts.model.modules import Selection, selections
from trainlint.scripts.model.program import Program, made_by, once

_OPTIMIZER_PACKAGES = ("torch.optim.", "paddle.optimizer.", "paddle.fluid.optimizer.")
_NOT_OPTIMIZERS = (".lr_scheduler.", ".swa_utils.", ".lr.")


def builds_optimizer(call: Call) -> bool:
    name = call.name
    in_package = name.startswith(_OPTIMIZER_PACKAGES) and not any(part in name for part in _NOT_OPTIMIZERS)
    return in_package and name.rpartition(".")[2][:1].isupper()


def constructions(optimizer: Value) -> list[Call] | None:
    """The framework calls that may have built an optimizer. None where it may come from elsewhere."""
    makers = [one.made_by for one in objects(optimizer)]
    known = [call for call in makers if call is not None and builds_optimizer(call)]
    return known if known and len(known) == len(makers) else None


def given_parameters(construction: Call) -> list[Selection]:
    position = 0 if construction.name.startswith("torch.") else None
    given = construction.argument(position, "params", "parameters", "parameter_list")
    return selections(given, construction) if given else []


class ScalerStep(NamedTuple):
    call: Call
    scaler: Value
    optimizer: Value


def is_scaler(program: Program, value: Value) -> bool:
    """A `GradScaler`, or something of unknown origin that is used as only a scaler is."""
    if made_by(value, *torch.SCALERS):
        return True
    if any(isinstance(one, Instance) or (one.made_by and one.made_by.name) for one in objects(value)):
        return False
    scaled = {call.result for call in program.methods_on(value, "scale")}
    return any(call.receiver in scaled for call in program.methods("backward")) or bool(
        program.methods_on(value, "unscale_")
    )


def is_off(scaler: Value, at: Event, *, defaults: bool) -> bool:
    """Whether a scaler was built with `enabled=False`. With `defaults`, a setting that defaults to off counts."""
    flags = [
        call.argument(5 if call.name == "torch.amp.GradScaler" else 4, "enabled")
        for call in made_by(scaler, *torch.SCALERS)
    ]
    return bool(flags) and all(flag and truth(flag, at.block.facts, defaults=defaults) is False for flag in flags)


@once
def scaler_steps(program: Program) -> list[ScalerStep]:
    """Every `scaler.step(optimizer)`."""
    return [
        ScalerStep(call, call.receiver, optimizer)
        for call in program.methods("step")
        if call.receiver and (optimizer := call.argument(0, "optimizer")) and is_scaler(program, call.receiver)
    ]
