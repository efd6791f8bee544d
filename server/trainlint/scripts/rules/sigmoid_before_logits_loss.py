"""A loss that takes logits is given the output of a sigmoid, and applies sigmoid a second time.

`BCEWithLogitsLoss` and its kin apply the sigmoid themselves. After two of them every prediction lies between 0.5 and
0.73, so the loss of a negative example cannot fall below 0.69, and the model learns little. Nothing fails.

The rule is silent where the sigmoid is applied on some paths only, as at inference.

## Wrong
```python
from torch import nn

model = nn.Sequential(nn.Linear(8, 1), nn.Sigmoid())
loss = nn.BCEWithLogitsLoss()(model(x), y)
```

## Right
```python
from torch import nn

model = nn.Sequential(nn.Linear(8, 1))
loss = nn.BCEWithLogitsLoss()(model(x), y)
```

## Fix
Drop the sigmoid. It is not safe: code that compares the output with 0.5 must now compare with 0, or apply the sigmoid.
"""

from collections.abc import Iterator

from trainlint.findings import Severity
from trainlint.scripts.model.program import Program
from trainlint.scripts.model.tensors import activated_losses, computes_loss_near
from trainlint.scripts.rules import Report
from trainlint.scripts.syntax import edits
from trainlint.scripts.syntax.source import FunctionNode, Source

_LOSSES = (
    *("torch.nn.BCEWithLogitsLoss", "torch.nn.functional.binary_cross_entropy_with_logits"),
    *("torch.nn.MultiLabelSoftMarginLoss", "torch.nn.functional.multilabel_soft_margin_loss"),
    *("paddle.nn.BCEWithLogitsLoss", "paddle.nn.functional.binary_cross_entropy_with_logits"),
    *("torchvision.ops.sigmoid_focal_loss", "paddle.nn.functional.sigmoid_focal_loss"),
)


def looks_at(source: Source, function: FunctionNode) -> bool:
    return computes_loss_near(source, function, "sigmoid", "withlogits", "with_logits")


def check(program: Program) -> Iterator[Report]:
    for loss in activated_losses(program, _LOSSES, "sigmoid"):
        undone = {one.place: one.undone() for one in loss.activations}
        yield Report(
            loss.call,
            Severity.WARNING,
            f"{loss.input_name} has been through a sigmoid, and {loss.call.callee_place.quote} applies it again. "
            "To the loss, every prediction lies between 0.5 and 0.73.",
            [(place, "the first sigmoid") for place in undone],
            [
                edits.fix(
                    "Drop the sigmoid", *(edits.replace(at, code) if code else None for at, code in undone.items())
                )
            ],
        )
