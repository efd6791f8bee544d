"""Cross entropy is given probabilities, and applies softmax to them a second time.

`CrossEntropyLoss` and `F.cross_entropy` take logits. Values between 0 and 1 are never far enough apart to make a
confident prediction: with ten classes the loss cannot fall below 1.46, and gradients fade while answers are still
wrong. The model trains, slowly and to a worse result.

`log_softmax` does no harm, as a second one changes nothing. The rule is silent where softmax is applied on some paths
only, as at inference, and for Paddle's `use_softmax=False`.

## Wrong
```python
from torch import nn

model = nn.Sequential(nn.Linear(8, 10), nn.Softmax(dim=1))
loss = nn.CrossEntropyLoss()(model(x), y)
```

## Right
```python
from torch import nn

model = nn.Sequential(nn.Linear(8, 10))
loss = nn.CrossEntropyLoss()(model(x), y)
```

## Fix
Drop the softmax. It is not safe: `argmax` is the same, but code that needs probabilities must now apply softmax itself.
"""

from collections.abc import Iterator

from trainlint.findings import Severity
from trainlint.scripts.engine.logic import is_const
from trainlint.scripts.model.program import Program
from trainlint.scripts.model.tensors import activated_losses, computes_loss_near
from trainlint.scripts.rules import Report
from trainlint.scripts.syntax import edits
from trainlint.scripts.syntax.source import FunctionNode, Source

_LOSSES = (
    *("torch.nn.CrossEntropyLoss", "torch.nn.functional.cross_entropy"),
    *("paddle.nn.CrossEntropyLoss", "paddle.nn.functional.cross_entropy"),
    "paddle.nn.functional.softmax_with_cross_entropy",
)


def looks_at(source: Source, function: FunctionNode) -> bool:
    return computes_loss_near(source, function, "softmax", "crossentropy", "cross_entropy")


def check(program: Program) -> Iterator[Report]:
    for loss in activated_losses(program, _LOSSES, "softmax"):
        settings = loss.settings
        applies = settings.argument(5 if settings is not loss.call else 7, "use_softmax")
        if settings.name.startswith("paddle.") and (settings.spread or (applies and not is_const(applies, True))):
            continue
        undone = {one.place: one.undone() for one in loss.activations}
        yield Report(
            loss.call,
            Severity.WARNING,
            f"{loss.input_name} has been through softmax, and {loss.call.callee_place.quote} applies it again. "
            "The loss cannot get near 0, and its gradients are weak.",
            [(place, "the first softmax") for place in undone],
            [
                edits.fix(
                    "Drop the softmax", *(edits.replace(at, code) if code else None for at, code in undone.items())
                )
            ],
        )
