"""Part of a batch stays on the CPU, and is used with a model or a tensor on the GPU.

`x.to(device)` returns a copy and leaves `x` where it was. A network that is given the original fails with `Expected all
tensors to be on the same device`. On a machine with no GPU the program runs, so the problem appears only on the
cluster.

The rule reports only when the loop moves another part, or a copy, of the same batch. It is silent for a network that is
wrapped in `DataParallel` or `DistributedDataParallel`, or that moves its input itself.

## Wrong
```python
import torch

model = torch.nn.Linear(8, 2).cuda()
for x, y in torch.utils.data.DataLoader(dataset):
    y = y.cuda()
    loss = torch.nn.functional.cross_entropy(model(x), y)
```

## Right
```python
import torch

model = torch.nn.Linear(8, 2).cuda()
for x, y in torch.utils.data.DataLoader(dataset):
    x, y = x.cuda(), y.cuda()
    loss = torch.nn.functional.cross_entropy(model(x), y)
```

## Fix
Move it in the same way as the rest of the batch. It is not safe: other code may need it on the same device too.
"""

from collections.abc import Iterator
from itertools import takewhile

from trainlint.findings import Severity
from trainlint.messages import Message
from trainlint.scripts.effects import E
from trainlint.scripts.engine.trace import Call, Invocation
from trainlint.scripts.engine.values import (
    Attribute,
    Element,
    Unknown,
    Value,
    held,
    is_a,
    is_module,
    options,
    sources,
)
from trainlint.scripts.libraries.batches import whole_datasets
from trainlint.scripts.model import order
from trainlint.scripts.model.networks.losses import losses
from trainlint.scripts.model.networks.modes import forwards
from trainlint.scripts.model.networks.modules import identities, same_module
from trainlint.scripts.model.networks.tensors import names_gpu
from trainlint.scripts.model.program import Program, made_by, once
from trainlint.scripts.model.training.batches import batch_part
from trainlint.scripts.rules import Report
from trainlint.scripts.syntax import edits
from trainlint.scripts.syntax.source import Place


def check(program: Program) -> Iterator[Report]:
    if not _moved_batches(program):
        return
    for call, _ in forwards(program):
        move = _move_of_the_rest(program, call.args[0], call) if call.args else None
        if move and (written := call.argument_place(0)) and _needs_device(program, call):
            yield _report(call, written, move)
    for loss in losses(program):
        move = _move_of_the_rest(program, loss.target, loss.call) if loss.target else None
        if move and loss.written_target and _is_on_device(loss.input, move):
            yield _report(loss.call, loss.written_target, move)


def _report(call: Call, written: Place, move: Call) -> Report:
    message = Message("{data} is still on the CPU, so this fails when the model is on a GPU.", data=written.quote)
    suffix = move.place.code[len(move.receiver_place.code) :]
    is_plain = move.scope is call.scope and suffix.startswith(".")
    fix = edits.fix(Message("Move it to the device"), edits.append(written, suffix) if is_plain else None)
    return Report(call, Severity.WARNING, message, [(move.place, Message("only this is moved"))], [fix])


def _move_of_the_rest(program: Program, value: Value, at: Call) -> Call | None:
    batch = _unmoved(value)
    move = _moved_batches(program).get(batch) if batch else None
    if move is None or any(store.base is value for store in program.stores):  # its entries may be moved one by one
        return None
    return None if order.exclusive(move, at) else move


@once
def _moved_batches(program: Program) -> dict[Value, Call]:
    found: dict[Value, Call] = {}
    for call in program.doing(E.MOVES):
        part = batch_part(call.receiver, E.RESHAPES) if _leaves_cpu(call) else None
        if part and (part.loader.does(E.MOVING_LOADER) or part.batch.loop.moves_batch):
            continue
        if part and not call.discarded and _gives_cpu_tensors(part.loader):
            found.setdefault(part.batch, call)
    return found


def _gives_cpu_tensors(loader: Call) -> bool:
    """A small dataset may be moved as a whole."""
    tensors = (one for data in whole_datasets(loader) for made in made_by(data, E.TENSOR_DATASET) for one in made.args)
    is_moved = any(_leaves_cpu(move) for one in tensors for move in made_by(one, E.MOVES))
    return not (is_moved or loader.given("collate_fn") or loader.spread)


def _unmoved(value: Value) -> Value | None:
    """The batch that a value is computed from, by nothing that could move it."""
    found, batches = [value], set()
    for one in found:
        call = one.made_by
        if isinstance(one, Element):
            batches.add(one)
            continue
        if isinstance(one, (Unknown, Attribute)) or (call and not _stays_in_place(call)):
            return None
        parts = (call.receiver, *call.arguments) if call else held(one) or one.inputs
        found += [part for part in parts if part and part not in found]
    return batches.pop() if len(batches) == 1 else None


def _stays_in_place(call: Call) -> bool:
    if call.skipped or call.does(E.MOVES, E.TAKES_TYPE) or "device" in call.keywords or call.method.endswith("_as"):
        return False
    return call.does(E.FRAMEWORK, E.ARITHMETIC) or bool(call.method)


def _leaves_cpu(move: Call) -> bool:
    """`.to(...)` may also convert the type."""
    given = move.argument(0, "device")
    devices = options(given) if given and move.does(E.TAKES_TYPE) else ()
    return move.does(E.MOVES_TO_GPU) or any(is_a(one, E.DEVICE) or names_gpu(one) for one in devices)


def _needs_device(program: Program, run: Call) -> bool:
    """Whether the network was moved, and takes its input as it gets it."""
    network = run.receiver or run.callee
    if made_by(network, E.WRAPS_MODULE) or not all(map(is_module, identities(network))):
        return False
    moves = [call for call in program.doing(E.MOVES) if call.receiver and same_module(call.receiver, network)]
    if not moves or not all(map(_leaves_cpu, moves)):
        return False
    for call in takewhile(lambda one: one is run or _is_in(one, run), program.calls[program.calls.index(run) :]):
        if program.may_do(call, E.MOVES) or (call.does(E.MOVES) and run.args[0] in sources(call.result)):
            return False
    return True


def _is_in(call: Call, run: Call) -> bool:
    return any(one.call is run for one in call.block.around(Invocation))


def _is_on_device(output: Value, move: Call) -> bool:
    """Whether a value is computed from the moved part of the batch, and not moved again."""
    calls = [one.made_by for one in sources(output) if one.made_by and one.made_by.index >= move.index]
    return [call for call in calls if call.does(E.MOVES) or call.skipped] == [move]
