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

import re
from collections.abc import Iterator

from trainlint.findings import Fix, Severity
from trainlint.scripts.engine.trace import Arm, Call, Try
from trainlint.scripts.frameworks import distributed, torch
from trainlint.scripts.model import order
from trainlint.scripts.model.escapes import is_out_of_sight
from trainlint.scripts.model.program import Program
from trainlint.scripts.rules import Report
from trainlint.scripts.syntax import edits

_USES = (torch.DDP, torch.DISTRIBUTED_SAMPLER, distributed.GET_RANK, distributed.GET_WORLD_SIZE)
_MAKES_GROUP = r"init_process_group|init_device_mesh|DeviceMesh"
_SETS_UP = re.compile(r"(?i)init|setup|dist|launch|prepare")


def check(program: Program) -> Iterator[Report]:
    groups = program.named(distributed.INIT_PROCESS_GROUP)
    for use in filter(_needs_group, program.named(*_USES, *distributed.COLLECTIVES)):
        if any(order.may_precede(group, use) for group in groups) or _may_be_made_unseen(program, use):
            continue
        later = next((one for one in groups if order.precedes(use, one) and not order.open_arms(use, one.block)), None)
        is_plain = use.name == torch.DDP and not use.block.around(Arm)
        if later or (is_plain and not program.mentions(_MAKES_GROUP)):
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
    if use.name == torch.DISTRIBUTED_SAMPLER:
        return use.argument(1, "num_replicas") is None or use.argument(2, "rank") is None
    return use.keywords.keys().isdisjoint(("process_group", "device_mesh", "group"))


def _may_be_made_unseen(program: Program, use: Call) -> bool:
    for call in program.calls:
        if call.index >= use.index:
            break
        if re.search(_MAKES_GROUP, call.name) and call.name != distributed.INIT_PROCESS_GROUP:
            return True
        if is_out_of_sight(call) and (call.skipped or not call.method or _SETS_UP.search(call.method)):
            return True
    return program.unseen(_MAKES_GROUP)


def _move_up(program: Program, group: Call, use: Call) -> Fix | None:
    if not group.discarded or not (pair := order.side_by_side(use, group)):
        return None
    anchor, statement, source = pair
    siblings = source.siblings(anchor)
    passed = siblings[siblings.index(anchor) : siblings.index(statement)]
    sets_environment = any(re.search(r"environ|\bimport\b|\bdef\b", source.code(one)) for one in passed)
    if statement is not group.statement or sets_environment or edits.reads_from(statement, passed):
        return None
    if any(use.index < store.index < group.index and store.key for store in program.stores):
        return None
    return edits.fix("Make the process group first", *edits.move(source, [statement], anchor, after=False))
