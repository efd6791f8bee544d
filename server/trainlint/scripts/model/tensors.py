"""Which values are tensors, and which activation a loss's input came out of."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from trainlint.scripts.engine.logic import possible
from trainlint.scripts.engine.topics import names_called
from trainlint.scripts.engine.trace import Call, Facts
from trainlint.scripts.engine.values import (
    Attribute,
    Element,
    Instance,
    Item,
    Mapping,
    Operation,
    Result,
    Seq,
    Value,
    objects,
)
from trainlint.scripts.frameworks import torch
from trainlint.scripts.model.layers import maker_name
from trainlint.scripts.model.modules import attachments, unwrapped
from trainlint.scripts.model.program import Program, made_by
from trainlint.scripts.syntax.source import FunctionNode, Place, Source

MAX_STEPS = 12
FUNCTIONAL = ("torch.nn.functional.", "paddle.nn.functional.")
CONVERSIONS = ("to", "cuda", "cpu", "half", "float", "double", "bfloat16", "long", "int", "bool", "astype", "type_as")
RESHAPES = ("view", "reshape", "squeeze", "unsqueeze", "flatten", "permute", "transpose", "contiguous", "view_as")
COMPUTATIONS = (
    *("detach", "clamp", "clip", "masked_fill", "add", "sub", "mul", "div", "abs", "sqrt", "exp", "log", "pow"),
    *("relu", "sigmoid", "tanh", "softmax", "log_softmax", "repeat", "expand", "flip", "nan_to_num"),
)
_RETURN_A_TENSOR = frozenset((*CONVERSIONS, *RESHAPES, *COMPUTATIONS, "clone", "sum", "mean", "requires_grad_"))
_FACTORIES = (
    *("tensor", "as_tensor", "to_tensor", "from_numpy", "Tensor", "FloatTensor", "LongTensor", "arange", "linspace"),
    *("zeros", "ones", "empty", "full", "rand", "randn", "randint", "randperm", "eye", "cat", "concat", "stack"),
    *("zeros_like", "ones_like", "empty_like", "full_like", "rand_like", "randn_like", "matmul", "einsum"),
    *("nn.Parameter", "autograd.Variable"),
)
_TENSOR_FUNCTIONS = frozenset(
    f"{top}.{name}" for top in ("torch", "paddle") for name in (*_FACTORIES, *_RETURN_A_TENSOR)
)
_ARITHMETIC = ("Add", "Sub", "Mult", "Div", "MatMult", "Pow", "USub")
_LOSS_NAME = re.compile(r"(?i)entropy|loss|criteri|\b(?:bce|ce)\b")
_HEADS = ("fc", "classifier", "head", "heads")


def is_tensor(value: Value, steps: int = MAX_STEPS) -> bool:
    """Whether a value is certainly a tensor, or a tuple of them."""
    candidates = objects(value)
    return steps > 0 and bool(candidates) and all(_is_tensor(one, steps // len(candidates) - 1) for one in candidates)


def _is_tensor(value: Value, steps: int) -> bool:
    if isinstance(value, Result):
        call = value.made_by
        if call.name:
            return call.name in _TENSOR_FUNCTIONS or call.name.startswith(FUNCTIONAL)
        if call.receiver is not None:
            return call.method in _RETURN_A_TENSOR and is_tensor(call.receiver, steps)
        return isinstance(call.callee, Result) and call.callee.wraps is None and torch.is_module(call.callee)
    if isinstance(value, Operation):
        return value.operator in _ARITHMETIC and any(is_tensor(one, steps // 2) for one in value.inputs)
    if isinstance(value, Attribute):
        is_weight = value.name in ("weight", "bias") and isinstance(value.base, Result) and torch.is_module(value.base)
        return is_weight or (value.name in ("data", "grad", "T") and is_tensor(value.base, steps))
    if isinstance(value, Item):
        return _is_batch(value.base) or is_tensor(value.base, steps)
    return isinstance(value, Element) and value.base.made_by is not None and value.base.made_by.method == "parameters"


def _is_batch(value: Value) -> bool:
    """What the default collation returns. A batch of another making may be an object that moves in place."""
    loaders = made_by(value.base, torch.DATA_LOADER) if isinstance(value, Element) else []
    return bool(loaders) and not any(call.spread or call.argument(6, "collate_fn") for call in loaders)


class Activation(NamedTuple):
    """`call` applies it. Where that is a whole network's call, `layer` makes the network's last layer."""

    call: Call
    layer: Call | None = None

    @property
    def place(self) -> Place:
        return (self.layer or self.call).place

    def undone(self) -> str | None:
        """The code at `place` without the activation."""
        if self.layer is not None:
            package, dot, _ = self.layer.callee_place.code.rpartition(".")
            return f"{package}.Identity()" if dot else None
        given = self.call.receiver_place if self.call.receiver else self.call.argument_place(0, "input", "x")
        if given is None or self.call.keywords.keys() & {"dtype", "out"}:
            return None
        is_tight = isinstance(given.node, (ast.Name, ast.Attribute, ast.Call, ast.Subscript))
        return given.code if is_tight else f"({given.code})"


class ActivatedLoss(NamedTuple):
    """`call` computes a loss of activated values. `settings` is that call, or the one that built the loss object."""

    call: Call
    settings: Call
    activations: list[Activation]

    @property
    def input_name(self) -> str:
        written = self.call.argument_place(0, "input", "logit", "logits")
        return written.quote if written else "The input"


def computes_loss_near(source: Source, function: FunctionNode, *words: str) -> bool:
    """Whether a function computes a loss, in a file that has one of these words in any case."""
    is_named = source.remember(words, lambda: any(map(source.text.lower().__contains__, words)))
    return is_named and any(map(_LOSS_NAME.search, names_called(source, function)))


def activated_losses(program: Program, losses: tuple[str, ...], function: str) -> Iterator[ActivatedLoss]:
    """The uses of these loss functions and classes whose input comes out of `softmax` or `sigmoid` on every path."""
    if not program.named(*losses):
        return
    for call in sorted((*program.named(*losses), *program.object_calls), key=lambda call: call.index):
        makers = [call] if call.name else [unwrapped(one).made_by for one in possible(call.callee, call.block.facts)]
        given = call.argument(0, "input", "logit", "logits")
        if given is None or call.followed or call.skipped or call.name.endswith("Loss") or len(makers) != 1:
            continue
        if (
            makers[0]
            and makers[0].name in losses
            and (found := _activations(program, given, function, call.block.facts))
        ):
            yield ActivatedLoss(call, makers[0], found)


def _activations(
    program: Program, value: Value, function: str, facts: Facts, steps: int = MAX_STEPS
) -> list[Activation]:
    found: list[Activation] = []
    candidates = possible(value, facts)
    for one in candidates if steps > 0 else ():
        if inner := _rearranged(one):
            more = _activations(program, inner, function, facts, steps // len(candidates) - 1)
        else:
            more = (
                [applied] if isinstance(one, Result) and (applied := _applied(program, one.made_by, function)) else []
            )
        if not more:
            return []
        found += more
    return list(dict.fromkeys(found))


def _rearranged(value: Value) -> Value | None:
    """The tensor whose numbers a value has, in another shape or type."""
    if isinstance(value, Item) and not isinstance(value.base, (Seq, Mapping)):
        return value.base
    if not isinstance(value, Result):
        return None
    call = value.made_by
    if call.name in (f"{top}.{name}" for top in ("torch", "paddle") for name in RESHAPES):
        return call.argument(0, "input", "x")
    return call.receiver if call.method in (*RESHAPES, *CONVERSIONS, "clone") and not call.skipped else None


def _applied(program: Program, call: Call, function: str) -> Activation | None:
    if call.skipped:
        return None
    if call.name:
        return Activation(call) if call.name in (top + function for top in ("torch.", "paddle.", *FUNCTIONAL)) else None
    if call.receiver is not None:
        return Activation(call) if call.method == function and _takes_no_tensor(call) else None
    layer = _last_layer(program, call.callee, call)
    if isinstance(layer, Instance) or maker_name(layer) not in (
        f"{top}.nn.{function.title()}" for top in ("torch", "paddle")
    ):
        return None
    return Activation(call, None if layer is unwrapped(call.callee) else layer.made_by)


def _takes_no_tensor(call: Call) -> bool:
    """`x.softmax(1)`, and not `self.softmax(x)` of an object that is not known."""
    written = call.node.args if isinstance(call.node, ast.Call) else []
    return not isinstance(call.receiver, Instance) and all(isinstance(n, (ast.Constant, ast.UnaryOp)) for n in written)


def _last_layer(program: Program, module: Value, at: Call) -> Value:
    for _ in range(MAX_STEPS):
        module = unwrapped(module)
        call = module.made_by
        if call is None or isinstance(module, Instance):
            break
        changes = [store for store in attachments(program, module) if store.index < at.index]
        if call.name.endswith(".nn.Sequential") and call.args and not call.spread and not changes:
            last = call.args[-1]
            module = list(last.entries.values())[-1] if isinstance(last, Mapping) and last.entries else last
        elif call.name.startswith("torchvision.models.") and len(changes) == 1 and changes[0].name in _HEADS:
            module = changes[0].value
        else:
            break
    return module
