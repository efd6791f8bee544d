"""A `DataLoader` has many workers, and the program leaves the tensor sharing strategy at its default.

On Linux a worker hands over each tensor as an open file descriptor, through a socket in the temporary folder. With
many workers a run is more likely to reach the limit of open files (`Too many open files`, `received 0 items of
ancdata`) or to lose the socket (`FileNotFoundError: [Errno 2]` under `rebuild_storage_fd`), often hours in.

A high count is a risk, not a fault. The warning starts at 8 workers, or at the setting `worker-threshold`. A count
that follows the CPU count is judged as on a node with 64 cores.

## Wrong
```python
import torch

loader = torch.utils.data.DataLoader(dataset, num_workers=16)
```

## Right
```python
import torch

torch.multiprocessing.set_sharing_strategy("file_system")

loader = torch.utils.data.DataLoader(dataset, num_workers=16)
```

## Fix
Set the strategy at module level: spawned workers never run what stands under the main guard. Or lower the count:
where it is set, if its name there has "worker" in it and nothing else uses the number, and otherwise in the call.
Neither is safe. `file_system` leaves files in shared memory when a process is killed, and fails where those files are
cleaned up during a run; fewer workers load more slowly and draw other random numbers.
"""

import ast
from collections.abc import Iterator

from trainlint.findings import Fix, Severity
from trainlint.scripts.effects import E
from trainlint.scripts.engine.trace import Call
from trainlint.scripts.engine.values import Const, Operation, Value, options
from trainlint.scripts.fixes.data import set_strategy
from trainlint.scripts.model.loaders import Workers, given_workers, workers_of
from trainlint.scripts.model.numbers import follows_cpu_count, provenance
from trainlint.scripts.model.program import Program
from trainlint.scripts.rules import Report
from trainlint.scripts.syntax import edits
from trainlint.scripts.syntax.source import Place

FIX_SUITS_EVERY_CALLER = True

_MODEST_COUNT = 4
_ONLY_SHOW = ("builtins.print", "builtins.str", "builtins.int", "builtins.min", "builtins.max")


def check(program: Program) -> Iterator[Report]:
    limit = program.options.max_workers
    counts = [workers_of(loader) for loader in program.doing(E.LOADER)]
    risky = [workers for workers in counts if workers and workers.number >= limit]
    if not risky or program.anywhere(E.SETS_SHARING_STRATEGY):
        return
    for workers in risky:
        origin = workers.constant.origin
        here = workers.place.source, workers.place.node.lineno
        elsewhere = origin is not None and (origin.source, origin.node.lineno) != here
        yield Report(
            workers.call,
            Severity.WARNING,
            f"This DataLoader starts {_describe(workers.constant)} with the default sharing strategy, which holds a "
            "file descriptor for every tensor in flight. A long run can die with `Too many open files` or "
            "`FileNotFoundError: [Errno 2]`.",
            [(origin, "the count is set here")] if origin and elsewhere else [],
            [set_strategy(workers.call), _lower(program, workers, min(_MODEST_COUNT, limit - 1))],
            workers.place,
        )


def _describe(count: Const) -> str:
    if follows_cpu_count(count) and count.origin is None:
        if any(isinstance(one, Const) and one.certain and one.value == count.value for one in count.inputs):
            return f"up to {count.value} workers"
        return "a number of workers that follows the CPU count,"
    source = provenance(count)
    return f"{count.value} workers ({source})" if source else f"{count.value} workers"


def _lower(program: Program, workers: Workers, count: int) -> Fix | None:
    title = f"Lower the worker count to {count}"
    origin, written = workers.constant.origin, workers.written
    if origin is not None and origin.code.isdigit() and (origin == written or _is_only_a_worker_count(program, origin)):
        return edits.fix(title, edits.replace(origin, str(count)))
    return edits.fix(title, written and edits.replace(written, f"min({written.code}, {count})"))


def _is_only_a_worker_count(program: Program, literal: Place) -> bool:
    """Whether the code names a number as a count of workers, and gives it to nothing else that it could change."""

    def is_literal(value: Value) -> bool:
        return isinstance(value, Const) and value.origin == literal

    names = [one.name for one in program.assigns if is_literal(one.value)]
    names += [one.name for one in program.stores if is_literal(one.value)]
    for call in program.calls:
        names += [one.label for one in call.arguments if isinstance(one, Const) and is_literal(one)]
        if call.followed or call.name in _ONLY_SHOW or (call.place.source is literal.source and _holds(call, literal)):
            continue
        others = list(call.arguments)
        if (given := given_workers(call)) is not None:
            others.remove(given)
        if any(is_literal(part) for one in others for part in _numbers_in(one)):
            return False
    return any("worker" in name.lower() for name in names)


def _holds(call: Call, literal: Place) -> bool:
    """As `add_argument("--workers", default=16)` does."""
    return any(node is literal.node for node in ast.walk(call.node))


def _numbers_in(value: Value) -> list[Value]:
    """The constants that a number is computed from. Text and truth values are left out, as in `workers > 0`."""
    return [part for one in options(value) if type(getattr(one, "value", 0)) in (int, float) for part in _operands(one)]


def _operands(value: Value) -> list[Value]:
    is_computed = isinstance(value, (Const, Operation))
    return [value, *(part for one in value.inputs for part in _numbers_in(one))] if is_computed else []
