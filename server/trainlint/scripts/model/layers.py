"""Layers that certainly have weights, and the classes that they are made in."""

import re
from collections.abc import Iterator

from trainlint.scripts.engine.trace import Call, Event
from trainlint.scripts.engine.values import Class, Instance, Mapping, Seq, Value, held
from trainlint.scripts.frameworks import torch
from trainlint.scripts.model.modules import tree
from trainlint.scripts.model.program import Program

_WEIGHTED = re.compile(
    r"(?:torch|paddle)\.nn\.(?:Lazy)?(?:Linear|Bilinear|Conv\w+|(?:Sync)?BatchNorm\w*|(?:Layer|Group|RMS)Norm"
    r"|Embedding\w*|(?:LSTM|GRU|RNN)(?:Cell)?|Multi[hH]eadAttention|Transformer\w*|PReLU|Parameter)$"
)
_PADDLE_CONTAINERS = ("paddle.nn.Sequential", "paddle.nn.LayerList", "paddle.nn.LayerDict")
CONTAINERS = (*torch.CONTAINERS, *_PADDLE_CONTAINERS)
_TRAINING_FRAMEWORKS = re.compile(r"(?:pytorch_)?lightning\..*LightningModule$|transformers\..*PreTrainedModel$")


def maker_name(value: Value) -> str:
    return value.made_by.name if value.made_by else ""


def is_module_class(cls: Class) -> bool:
    """Whether a class of the project's extends `nn.Module` or a Paddle layer, also through a known library."""
    names = (getattr(base, "name", "") for base in cls.outside_bases)
    return torch.is_module(Instance(cls, None)) or any(map(_TRAINING_FRAMEWORKS.match, names))


def is_layer(value: Value) -> bool:
    """Whether a module registers this value when it is assigned to an attribute."""
    if isinstance(value, Instance):
        return is_module_class(value.cls)
    return torch.is_module(value) or maker_name(value) == torch.PARAMETER


def creation(value: Value) -> Call | None:
    return value.created if isinstance(value, Instance) else value.made_by


def weights(program: Program, module: Value, at: Event) -> Iterator[Value]:
    """The framework's layers with weights, and the parameters, that are known to be in a module at an event."""
    for one in tree(program, module, at):
        if _WEIGHTED.match(maker_name(one)):
            yield one
        elif one.made_by and one.made_by.name in _PADDLE_CONTAINERS:
            for given in one.made_by.arguments:
                for layer in held(given) if isinstance(given, (Seq, Mapping)) else [given]:
                    yield from weights(program, layer, one.made_by)
