"""Which values are tensors."""

from trainlint.scripts.engine.values import (
    Attribute,
    Element,
    Item,
    Operation,
    Result,
    Value,
    objects,
)
from trainlint.scripts.frameworks import torch
from trainlint.scripts.model.program import made_by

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
