"""A result is unpacked into the wrong number of names.

A function gained or lost a return value, and one of its callers was not updated. The same can happen in a loop over a
loader, whose dataset or `collate_fn` decides how many parts a batch has. Python raises a `ValueError` at that line.

## Wrong
```python
import torch

def evaluate():
    return 0.3, 0.9, 0.8

loss, accuracy = evaluate()
```

## Right
```python
import torch

def evaluate():
    return 0.3, 0.9, 0.8

loss, accuracy, recall = evaluate()
```
"""

from collections.abc import Iterator

from trainlint.findings import Severity
from trainlint.messages import Message, listed_with_or
from trainlint.scripts.effects import E
from trainlint.scripts.engine.trace import Call, Unpack
from trainlint.scripts.engine.values import Result, is_a, options
from trainlint.scripts.libraries.batches import is_dict_batch
from trainlint.scripts.model.code.tuples import wrongly_unpacked
from trainlint.scripts.model.program import Program
from trainlint.scripts.model.reach import at_every_visit, is_caught, is_tested, runs_as_configured
from trainlint.scripts.rules import Report


def check(program: Program) -> Iterator[Report]:
    for unpack, returned in at_every_visit(program.events_of(Unpack), wrongly_unpacked):
        if runs_as_configured(unpack) and not is_caught(unpack, "ValueError"):
            message = Message(
                "{maker} gives {sizes} values, which cannot be unpacked into {target}.",
                maker=returned.call.callee_place.quote,
                sizes=listed_with_or([str(size) for size in sorted(returned.sizes)]),
                target=unpack.place.quote,
            )
            yield Report(unpack, Severity.ERROR, message, returned.related)
    for unpack, layer in at_every_visit(program.events_of(Unpack), _single_output):
        message = Message("This is a single tensor, so unpacking it splits the batch or fails.")
        yield Report(unpack, Severity.ERROR, message, [(layer.place, Message("the tensor comes from here"))])
    for unpack, _ in at_every_visit(program.events_of(Unpack), lambda one: is_dict_batch(one.value) or None):
        if runs_as_configured(unpack) and not is_tested(unpack, unpack.value):
            yield Report(unpack, Severity.ERROR, Message("This batch is a dict, so unpacking it gives only its keys."))
    for unpack in filter(_drops_values_of_positions, program.events_of(Unpack)):
        message = Message("This returns only a tensor of indices, not a pair of values and indices.")
        yield Report(unpack, Severity.ERROR, message)


def _single_output(unpack: Unpack) -> Call | None:
    """The run of a layer with one output, which a network has returned as it is."""
    runs = [one.made_by if type(one) is Result else None for one in options(unpack.value)]
    is_single = all(run and is_a(run.callee, E.HAS_WEIGHT_AND_BIAS) and run.scope is not unpack.scope for run in runs)
    return runs[0] if is_single and runs_as_configured(unpack) else None


def _drops_values_of_positions(unpack: Unpack) -> bool:
    """`_, predicted = x.argmax(1)`, as one writes it for `max`."""
    names = [getattr(one, "id", "") for one in getattr(unpack.node, "elts", ())]
    return is_a(unpack.value, E.READS_ORDER) and len(names) == 2 and names[0] == "_"
