"""`DistributedDataParallel` is built before there is a process group.

The wrapper, `get_rank()`, the collectives and a `DistributedSampler` that is not told its rank all need the default
group. Before `init_process_group()` they fail with `Default process group has not been initialized`. `torchrun` sets
the environment for that call, but does not make it.

Nothing is reported after a call into a library that may make the group, as Accelerate and DeepSpeed do.

## Wrong
```python
import torch

model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 2))
torch.distributed.init_process_group("nccl")
```

## Right
```python
import torch

torch.distributed.init_process_group("nccl")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 2))
```

## Fix
Move the call that makes the group above its first use, where it needs nothing that is set in between.
"""

import ast
import re
from collections.abc import Iterator

from trainlint.findings import Fix, Severity
from trainlint.scripts.effects import E
from trainlint.scripts.engine.trace import Arm, Call, Try
from trainlint.scripts.model import order
from trainlint.scripts.model.escapes import is_out_of_sight
from trainlint.scripts.model.program import Program
from trainlint.scripts.rules import Report
from trainlint.scripts.syntax import edits
from trainlint.scripts.syntax.source import FunctionNode, statements_in

_SETS_UP = re.compile(r"(?i)init|setup|dist|launch|prepare")


def check(program: Program) -> Iterator[Report]:
    groups = program.doing(E.MAKES_GROUP)
    for use in filter(_needs_group, program.doing(E.NEEDS_GROUP)):
        if any(order.may_precede(group, use) for group in groups) or _may_be_made_unseen(program, use):
            continue
        later = next((one for one in groups if order.precedes(use, one) and not order.open_arms(use, one.block)), None)
        is_plain = use.does(E.AVERAGES_GRADIENTS) and not use.block.around(Arm)
        if later or (is_plain and not program.anywhere(E.MAKES_GROUP, E.MAY_MAKE_GROUP)):
            yield Report(
                use,
                Severity.ERROR,
                f"{use.callee_place.quote} needs a process group, but `init_process_group()` is "
                f"{'only called later' if later else 'never called'}. It fails with `Default process group has not "
                "been initialized`.",
                [(later.place, "the group is made here")] if later else [],
                [_move_up(program, later, use)] if later else [],
            )
            return


def _needs_group(use: Call) -> bool:
    if use.block.detached or use.spread or use.block.around(Try):
        return False
    if use.does(E.DISTRIBUTED_SAMPLER):
        return use.given("num_replicas") is None or use.given("rank") is None
    return use.given("group") is None


def _may_be_made_unseen(program: Program, use: Call) -> bool:
    for call in program.calls:
        if call.index >= use.index:
            break
        if call.does(E.MAY_MAKE_GROUP):
            return True
        if is_out_of_sight(call) and (call.skipped or not call.method or _SETS_UP.search(call.method)):
            return True
    return program.unseen(E.MAKES_GROUP, E.MAY_MAKE_GROUP)


def _move_up(program: Program, group: Call, use: Call) -> Fix | None:
    if not group.discarded or not (pair := order.side_by_side(use, group)):
        return None
    anchor, statement, source = pair
    siblings = source.siblings(anchor)
    passed = siblings[siblings.index(anchor) : siblings.index(statement)]
    defines = any(isinstance(one, (ast.Import, ast.ImportFrom, FunctionNode)) for one in statements_in(passed))
    sets_environment = defines or any(program.project.summaries.of(source, s).does(E.READS_ENVIRONMENT) for s in passed)
    if statement is not group.statement or sets_environment or edits.reads_from(statement, passed):
        return None
    if any(use.index < store.index < group.index and store.key for store in program.stores):
        return None
    return edits.fix("Make the process group first", *edits.move(source, [statement], anchor, after=False))
