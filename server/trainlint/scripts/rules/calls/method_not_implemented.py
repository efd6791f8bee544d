"""An object's class does not implement a method that is needed.

A network whose `forward` is misspelled, or is indented into `__init__`, raises `NotImplementedError` when it is called.
The same happens when a base class is used instead of its subclass. A dataset needs `__getitem__`, and `__len__` unless
the loader has a sampler.

## Names
The fix assumes that a method with almost the same name as the missing one is misspelled. Where no call of a
network is seen, the rule needs such a method, one letter away from `forward`.

## Wrong
```python
import torch

class Net(torch.nn.Module):
    def foward(self, x):
        return x

Net()(torch.ones(2))
```

## Right
```python
import torch

class Net(torch.nn.Module):
    def forward(self, x):
        return x

Net()(torch.ones(2))
```

## Fix
Rename the misspelled method. It is not safe: other code may call it by that name.
"""

from collections.abc import Iterator

from trainlint.findings import Severity
from trainlint.messages import Message
from trainlint.scripts.effects import E
from trainlint.scripts.engine.trace import Call
from trainlint.scripts.engine.values import Class, Function
from trainlint.scripts.fixes.names import rename
from trainlint.scripts.model.code.lookups import nearest
from trainlint.scripts.model.code.methods import built_networks, lacking_method, misspelt_forward
from trainlint.scripts.model.program import Program, method_name
from trainlint.scripts.model.reach import at_every_visit, is_caught
from trainlint.scripts.rules import Report
from trainlint.scripts.syntax.source import Place

FIX_SUITS_EVERY_CALLER = True


def check(program: Program) -> Iterator[Report]:
    networks = built_networks(program)
    for call, (cls, name) in at_every_visit(program.calls, lambda call: lacking_method(program, call)):
        networks.pop(cls, None)
        if not is_caught(call, "NotImplementedError", "TypeError"):
            yield _report(call, call.callee_place, cls, name)
    for cls, network in networks.items():  # a block that a container runs has no call of its own
        if network.created and (method := misspelt_forward(program, network)):
            yield _report(network.created, method.place, cls, method_name(E.RUNS_MODULE))


def _report(call: Call, at: Place, cls: Class, name: str) -> Report:
    methods = {one.name: one for one in cls.attrs.values() if isinstance(one, Function) and one.name != name}
    misspelt = methods.get(nearest(name, list(methods)) or "")
    place = misspelt.place if misspelt else cls.place
    message = Message("`{cls}` does not implement `{name}`.", cls=cls.name, name=name)
    defined = Message("`{name}` is defined here", name=misspelt.name if misspelt else cls.name)
    fix = rename(place, misspelt.name, name) if misspelt else None
    return Report(call, Severity.ERROR, message, [(place, defined)] if place != at else [], [fix], at)
