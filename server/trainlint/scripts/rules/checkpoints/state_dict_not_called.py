"""A checkpoint saves the method `state_dict` instead of the state that it returns.

Without the parentheses, PyTorch pickles the method together with the whole object. Saving works, and the problem
appears only when the checkpoint is needed: loading it fails.

## Wrong
```python
import torch

model = torch.nn.Linear(8, 2)
torch.save({"model": model.state_dict}, "last.pt")
```

## Right
```python
import torch

model = torch.nn.Linear(8, 2)
torch.save({"model": model.state_dict()}, "last.pt")
```

## Fix
Call the method. It is not safe: the file now holds something else.
"""

from collections.abc import Iterator

from trainlint.findings import Severity
from trainlint.messages import Message
from trainlint.scripts.effects import E
from trainlint.scripts.engine.trace import Lookup
from trainlint.scripts.engine.values import Attribute, Mapping, held, is_a, is_module, objects
from trainlint.scripts.model.networks.modules import identities
from trainlint.scripts.model.program import Program, member_does
from trainlint.scripts.rules import Report
from trainlint.scripts.syntax import edits

FIX_SUITS_EVERY_CALLER = True

# An object on which one of these is called has the method too.
_METHODS_OF_OWNERS = (E.TAKES_STATE, E.RESTORES_STATE, E.LISTS_PARAMETERS, E.CLEARS_GRADIENTS)


def check(program: Program) -> Iterator[Report]:
    for call in program.doing(E.SAVES):
        contents = objects(given) if (given := call.given("content")) else []
        saved = (one for content in contents for one in (held(content) if type(content) is Mapping else [content]))
        chosen = (one for value in saved for one in objects(value)[:1])
        for method in (one for one in chosen if isinstance(one, Attribute) and member_does(one.name, E.TAKES_STATE)):
            owners = identities(method.base)
            is_known = all(is_module(one) or is_a(one, E.OPTIMIZER, E.SCHEDULER, E.SCALER) for one in owners)
            if is_known or program.doing_to(method.base, *_METHODS_OF_OWNERS):
                message = Message(
                    "This saves the method `{name}` instead of its result, so loading it fails.", name=method.name
                )
                found = (
                    one for one in program.events_of(Lookup) if one.base is method.base and one.name == method.name
                )
                lookup = next(found, None)
                fix = edits.fix(Message("Call the method"), edits.append(lookup.place, "()") if lookup else None)
                yield Report(lookup or call, Severity.WARNING, message, [(call.place, Message("saved here"))], [fix])
