"""Binary cross entropy of probabilities is computed under CUDA `autocast`.

Its gradient can leave the range of float16, so PyTorch refuses `BCELoss` and `binary_cross_entropy` there, with
`unsafe to autocast`, whatever the type of their inputs. The version that takes logits is safe. CPU autocast allows
both.

## Wrong
```python
import torch

model = torch.nn.Sequential(torch.nn.Linear(8, 2), torch.nn.Dropout())
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
with torch.autocast("cuda"):
    loss = torch.nn.functional.binary_cross_entropy(torch.sigmoid(model(x)), y)
```

## Right
```python
import torch

model = torch.nn.Sequential(torch.nn.Linear(8, 2), torch.nn.Dropout())
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
with torch.autocast("cuda"):
    loss = torch.nn.functional.binary_cross_entropy_with_logits(model(x), y)
```

## Fix
Where the sigmoid is written in the call, pass the logits to `binary_cross_entropy_with_logits`. It is not safe: where
autocast is off, the loss differs in its last digits.
"""

import ast
from collections.abc import Iterator

from trainlint.findings import Fix, Severity
from trainlint.scripts.engine.logic import possible, text_of, truth
from trainlint.scripts.engine.topics import names_called
from trainlint.scripts.engine.trace import Call, With
from trainlint.scripts.engine.values import (
    objects,
)
from trainlint.scripts.frameworks import torch
from trainlint.scripts.model.gradients import (
    manager_name,
)
from trainlint.scripts.model.program import Program, made_by
from trainlint.scripts.rules import Report
from trainlint.scripts.syntax import edits
from trainlint.scripts.syntax.source import FunctionNode, Source

FIX_SUITS_EVERY_CALLER = True

_FUNCTION = "torch.nn.functional.binary_cross_entropy"


def looks_at(source: Source, function: FunctionNode) -> bool:
    return any("autocast" in name for name in names_called(source, function)) or any(
        "autocast" in source.code(one) for one in function.decorator_list
    )


def check(program: Program) -> Iterator[Report]:
    if not program.named(*torch.AUTOCASTS) or not program.named(_FUNCTION, "torch.nn.BCELoss"):
        return
    for call in program.calls:
        is_layer = (
            not call.name and objects(call.callee) and all(made_by(o, "torch.nn.BCELoss") for o in objects(call.callee))
        )
        if (call.name == _FUNCTION or is_layer) and (autocast := _cuda_autocast(call)):
            yield Report(
                call,
                Severity.ERROR,
                f"{call.callee_place.quote} is binary cross entropy of probabilities, which fails under CUDA autocast "
                "with `unsafe to autocast`. Pass logits to the `with_logits` version, or compute it outside.",
                [(autocast.place, "autocast is on from here")],
                [_with_logits(call)],
            )


def _cuda_autocast(call: Call) -> Call | None:
    """The innermost autocast for CUDA, if it is on."""
    for manager in (one for block in call.block.around(With) for one in reversed(block.managers)):
        chosen = possible(manager, call.block.facts, defaults=True)
        names = [manager_name(one) for one in chosen]
        if not all(names) or any("custom_fwd" in name for name in names):
            return None  # it may turn autocast off
        made = chosen[0].made_by
        if made is None or not all(name in torch.AUTOCASTS for name in names) or made.name.startswith("torch.cpu"):
            continue
        is_general = made.name == "torch.autocast"
        device = made.argument(0, "device_type") if is_general else None
        if device and "cuda" not in map(text_of, possible(device, call.block.facts, defaults=True)):
            return None
        enabled = made.argument(2 if is_general else 0, "enabled")
        return made if enabled is None or truth(enabled, call.block.facts, defaults=True) else None
    return None


def _with_logits(call: Call) -> Fix | None:
    given, written = call.argument(0), call.argument_place(0)
    sigmoid = given.made_by if given else None
    if not (sigmoid and written and sigmoid.node is written.node and isinstance(call.callee_place.node, ast.Attribute)):
        return None
    logits = sigmoid.receiver_place if sigmoid.method == "sigmoid" else sigmoid.argument_place(0)
    if call.name != _FUNCTION or logits is None or "sigmoid" not in (sigmoid.method, sigmoid.name.rpartition(".")[2]):
        return None
    renamed = edits.replace(call.callee_place, f"{call.callee_place.code}_with_logits")
    return edits.fix("Pass the logits", renamed, edits.replace(written, logits.code))
