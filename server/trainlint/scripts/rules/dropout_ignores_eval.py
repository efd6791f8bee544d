"""Dropout in a module stays on after `eval()`.

`F.dropout` knows nothing of the module that calls it: its `training` is `True` unless it is passed. A `Dropout` layer
that is made inside `forward` is new, and so in training mode, on every call. `scaled_dot_product_attention` applies
its `dropout_p` always. In each case predictions are random and validation looks worse than it is.

`training=True` that is written out, as for Monte Carlo dropout, is taken as meant.

## Wrong
```python
import torch.nn.functional as F
from torch import nn

class Net(nn.Module):
    def forward(self, x):
        return F.dropout(x, 0.5)
```

## Right
```python
import torch.nn.functional as F
from torch import nn

class Net(nn.Module):
    def forward(self, x):
        return F.dropout(x, 0.5, training=self.training)
```

## Fix
Make the call depend on `self.training`. It is not safe: it changes what the module returns in evaluation.
"""

import ast
import re
from collections.abc import Iterator

from trainlint.findings import Fix, Severity
from trainlint.scripts.engine.logic import is_const, truth
from trainlint.scripts.engine.topics import names_called
from trainlint.scripts.engine.trace import Arm, Call, Invocation
from trainlint.scripts.engine.values import Const, Either, Function, Parameter, Value, objects
from trainlint.scripts.model.layers import is_module_class
from trainlint.scripts.model.order import statements_to
from trainlint.scripts.model.program import Program
from trainlint.scripts.rules import Report
from trainlint.scripts.syntax import edits
from trainlint.scripts.syntax.source import FunctionNode, Place, Source

FIX_SUITS_EVERY_CALLER = True

# Each with the position of its `training`.
_FUNCTIONS = {
    **{f"torch.nn.functional.dropout{suffix}": 2 for suffix in ("", "1d", "2d", "3d")},
    **{f"paddle.nn.functional.{name}": 2 for name in ("dropout2d", "dropout3d", "alpha_dropout")},
    "paddle.nn.functional.dropout": 3,
}
_LAYERS = tuple(
    f"{top}.nn.Dropout{suffix}" for top in ("torch", "paddle") for suffix in ("", "1d", "2d", "3d", "2D", "3D")
)
_ATTENTION = "torch.nn.functional.scaled_dot_product_attention"
_SPEAKS_OF_MODE = re.compile(r"(?i)train|eval|test|infer|phase|\bmode\b|determin")
_MEANT = re.compile(r"MC(?![a-z]{2})|(?i:\bmc_|monte|bayes|always|uncertain)")
_SUSPECT = re.compile(r"dropout(?<!self\.dropout)(?:(?:[123]d)?\(|_p ?=).*")
_HARM = "so it stays on after `eval()` and predictions are random"


def looks_at(source: Source, function: FunctionNode) -> bool:
    """A `forward` in a file that may have the fault: the call can stand in a helper."""
    return function.name in ("forward", "__call__") and source.remember(_SUSPECT, lambda: _has_suspect(source))


def _has_suspect(source: Source) -> bool:
    return any("training" not in found[0] for found in _SUSPECT.finditer(source.text)) or any(
        "Dropout" in name for node in source.functions if node.name == "forward" for name in names_called(source, node)
    )


def check(program: Program) -> Iterator[Report]:
    for call in program.named(*_FUNCTIONS):
        if call.argument(_FUNCTIONS[call.name], "training") is None and _is_always_on(call, call.argument(1, "p")):
            message = f"{call.callee_place.quote} is not given `training`, {_HARM}."
            yield Report(call, Severity.WARNING, message, fixes=[_pass_training(call)])
    for call in program.named(_ATTENTION):
        rate, written = call.argument(4, "dropout_p"), call.argument_place(4, "dropout_p")
        if rate and written and truth(rate, call.block.facts, defaults=True) and _is_always_on(call, rate):
            message = f"The attention dropout {written.quote} does not depend on `training`, {_HARM}."
            yield Report(call, Severity.WARNING, message, fixes=[_zero_in_eval(call, written)], place=written)
    for made in program.named(*_LAYERS):
        if _is_made_for_one_run(program, made) and _is_always_on(made, made.argument(0, "p")):
            yield Report(made, Severity.WARNING, f"{made.place.quote} is made anew in each `forward`, {_HARM}.")


def _methods_around(call: Call) -> list[Function]:
    functions = (block.function for block in call.block.around(Invocation))
    return [one for one in functions if one.owner and is_module_class(one.owner)]


def _is_always_on(call: Call, rate: Value | None) -> bool:
    methods = _methods_around(call)
    if call.spread or not any(one.name in ("forward", "__call__") for one in methods):
        return False
    if any(_MEANT.search(f"{one.owner and one.owner.name} {one.name}") for one in methods):
        return False
    if rate is not None and (is_const(rate, 0) or _follows_mode(rate) or _is_up_to_the_caller(call, rate)):
        return False
    forward = next(block for block in call.block.around(Invocation) if block.function is methods[-1])
    if any(_follows_mode(arm.condition) for arm in call.block.around(Arm) if arm.within(forward)):
        return False
    inside = (place for block, place in statements_to(call) if block.within(forward))
    return not any(_SPEAKS_OF_MODE.search(test) for place in inside for test in _tests_around(place))


def _tests_around(place: Place) -> Iterator[str]:
    """The conditions as they are written: one that an argument decides leaves no arm in the trace."""
    source, node = place
    around = [one for one in source.ancestors(node) if isinstance(one, ast.If)] if isinstance(node, ast.stmt) else []
    yield from (source.code(one.test) for one in (*around, *ast.walk(node)) if isinstance(one, (ast.If, ast.IfExp)))


def _follows_mode(value: Value) -> bool:
    pending, seen = [value], {value}
    for one in pending:
        if _SPEAKS_OF_MODE.search(getattr(one, "name", "")):
            return True
        parts = (one.condition, *one.inputs) if isinstance(one, Either) else () if one.made_by else one.inputs
        pending += [part for part in parts if part not in seen]
        seen.update(parts)
    return False


def _is_up_to_the_caller(call: Call, rate: Value) -> bool:
    """Whether the rate is an argument of `forward`, which a caller can set to 0 for evaluation."""
    forward = _methods_around(call)[-1].node.args
    names = {one.arg for one in (*forward.args, *forward.kwonlyargs)}
    written = call.argument_place(1, "p", "dropout_p")
    return (isinstance(rate, Parameter) and rate.name in names) or (
        isinstance(rate, Const) and written is not None and written.code in names
    )


def _is_made_for_one_run(program: Program, made: Call) -> bool:
    if not made.scope.function or made.scope.function.name != "forward":
        return False
    if program.methods_on(made.result, "train", "eval") or any(
        made.result in (*objects(store.value), store.base) for store in program.stores
    ):
        return False
    return any(call.callee is made.result for call in program.calls)


def _own_name(call: Call) -> str | None:
    """`self`, where the call stands in a module's method."""
    function = call.scope.function
    if not (function and function.owner and is_module_class(function.owner) and function.node.args.args):
        return None
    return (
        None if function.decorated("builtins.staticmethod", "builtins.classmethod") else function.node.args.args[0].arg
    )


def _pass_training(call: Call) -> Fix | None:
    if (name := _own_name(call)) is None or not isinstance(call.node, ast.Call):
        return None
    argument = f"training={name}.training"
    return edits.fix(f"Pass `{argument}`", edits.add_argument(call.source, call.node, argument))


def _zero_in_eval(call: Call, rate: Place) -> Fix | None:
    if (name := _own_name(call)) is None:
        return None
    return edits.fix("Use no dropout in evaluation", edits.append(rate, f" if {name}.training else 0.0"))
