"""A variable is overwritten with the result of a call that changes it in place.

`load_state_dict`, PEFT's `set_peft_model_state_dict` and `all_reduce` change the model or the tensor that they are
given. They return None or a report, so the next use of the variable fails.

## Wrong
```python
from peft import set_peft_model_state_dict

model = set_peft_model_state_dict(model, weights)
```

## Right
```python
from peft import set_peft_model_state_dict

set_peft_model_state_dict(model, weights)
```

## Fix
Remove the assignment.
"""

import ast
from collections.abc import Iterator

from trainlint.findings import Severity
from trainlint.messages import Message
from trainlint.scripts.effects import E
from trainlint.scripts.engine.values import Parameter, Value, objects
from trainlint.scripts.model.program import Program
from trainlint.scripts.rules import Report
from trainlint.scripts.syntax import edits
from trainlint.scripts.syntax.source import Place

FIX_SUITS_EVERY_CALLER = True


def check(program: Program) -> Iterator[Report]:
    for call in program.doing(E.WORKS_IN_PLACE):
        statement, changed = call.statement, call.receiver_place if call.receiver else call.argument_place(0)
        if call.followed or call.skipped or changed is None or not isinstance(statement, ast.Assign):
            continue
        if call.receiver and any(map(_is_of_unknown_class, objects(call.receiver))):
            continue  # its class may have a method of this name that returns the object
        if statement.value is call.node and list(map(ast.unparse, statement.targets)) == [ast.unparse(changed.node)]:
            message = Message(
                "{function} changes {variable} in place and does not return it, so this assignment overwrites it.",
                function=call.callee_place.quote,
                variable=changed.quote,
            )
            edit = edits.replace(Place(call.source, statement), call.place.code)
            fix = edits.fix(Message("Remove the assignment"), edit)
            uses = [one.place for one in program.calls if call.result in (one.callee, one.receiver, *one.arguments)]
            yield Report(call, Severity.ERROR, message, fixes=[fix], fails_at=uses)


def _is_of_unknown_class(value: Value) -> bool:
    made = value.made_by
    return isinstance(value, Parameter) or (made is not None and made.name != "" and not made.api.effects)
