"""Weights are saved from a wrapped model and loaded into a bare one, or the other way round.

`DataParallel` and `DistributedDataParallel` put `module.` before every key of `state_dict()`. Loading across that
difference fails with `Missing key(s) in state_dict`. With `strict=False` it raises nothing and loads nothing.

The rule follows the weights themselves, or a file that one program both saves and loads under the same path. It is
silent where the keys may be rewritten on the way. Paddle's `DataParallel` adds no prefix.

## Wrong
```python
import torch

net = torch.nn.Linear(8, 2)
model = torch.nn.DataParallel(net)
torch.save(model.state_dict(), "last.pt")
net.load_state_dict(torch.load("last.pt"))
```

## Right
```python
import torch

net = torch.nn.Linear(8, 2)
model = torch.nn.DataParallel(net)
torch.save(model.module.state_dict(), "last.pt")
net.load_state_dict(torch.load("last.pt"))
```

## Fix
Go through the wrapper's `.module`. It is not safe: files that were saved before keep their old keys.
"""

from collections.abc import Iterator

from trainlint.findings import Severity
from trainlint.scripts.engine.logic import is_const, possible
from trainlint.scripts.engine.trace import Call, Try
from trainlint.scripts.engine.values import Instance, Result, objects
from trainlint.scripts.frameworks import torch
from trainlint.scripts.model.checkpoints import written_as
from trainlint.scripts.model.program import Program
from trainlint.scripts.rules import Report
from trainlint.scripts.syntax import edits

_WRAPPERS = (torch.DDP, torch.DATA_PARALLEL)


def check(program: Program) -> Iterator[Report]:
    if not program.named(*_WRAPPERS):
        return
    loads = {call: _taken_from(program, call) for call in program.methods("load_state_dict")}
    for load, taken in loads.items():
        wrapped = _is_wrapped(load)
        if wrapped is None or not taken or any(_is_wrapped(one) is not (not wrapped) for one in taken):
            continue
        if _may_be_rewritten(program, load, taken):
            continue
        if any(block.catches for block in load.block.around(Try)) or program.mentions(
            r"state_dict_(?:pre_|post_)?hook"
        ):
            continue
        strict = load.argument(1, "strict")
        harm = "With `strict=False` nothing is loaded" if is_const(strict, False) else "The load fails"
        target, origin = load.receiver_place, taken[0].receiver_place
        if wrapped:
            problem = f"{target.quote} is wrapped and expects keys that start with `module.`, but these have none"
        else:
            problem = f"These keys start with `module.`, as {origin.quote} was wrapped, but {target.quote} expects none"
        places = [target] if wrapped else list(dict.fromkeys(one.receiver_place for one in taken))
        is_needed = not wrapped and any(_is_wrapped(other) for other, its in loads.items() if set(its) & set(taken))
        fix = edits.fix("Go through `.module`", *(edits.append(place, ".module") for place in places))
        related = [(one.place, "the weights are taken here") for one in taken]
        fixes = [None if is_needed else fix]
        yield Report(load, Severity.ERROR, f"{problem}. {harm}.", related, fixes, also_fixed_at=taken)


def _taken_from(program: Program, load: Call) -> list[Call]:
    """The `state_dict()` calls whose result reaches a load."""
    state = load.argument(0, "state_dict")
    origins = written_as(program, state) if state and not (load.followed or load.skipped) else None
    taken = [one.made_by for one in origins or () if isinstance(one, Result) and one.made_by.method == "state_dict"]
    if origins is None or len(taken) != len(origins) or any(one.arguments for one in taken):
        return []
    return taken


def _may_be_rewritten(program: Program, load: Call, taken: list[Call]) -> bool:
    given = load.argument(0, "state_dict")
    states = {*(objects(given) if given else ()), *(one.result for one in taken)}
    if any(not states.isdisjoint(objects(store.base)) for store in program.stores):
        return True
    for call in program.calls:
        reads = call.name in (torch.SAVE, "builtins.print", "copy.deepcopy") or call.method == "load_state_dict"
        handed = (*call.arguments, *([call.receiver] if call.receiver else []))
        if not (call.followed or reads) and any(not states.isdisjoint(objects(value)) for value in handed):
            return True
    return False


def _is_wrapped(call: Call) -> bool | None:
    """Of the receiver. None where it may be either, or has keys of its own making."""
    kinds: set[bool | None] = set()
    for one in possible(call.receiver, call.block.facts, defaults=True) if call.receiver else ():
        if isinstance(one, Result) and one.made_by.name in _WRAPPERS:
            kinds.add(True)
        else:
            has_prefix = isinstance(one, Instance) and "module" in one.attrs
            kinds.add(
                False if torch.is_module(one) and not has_prefix and getattr(one, "wraps", None) is None else None
            )
    return kinds.pop() if len(kinds) == 1 else None
