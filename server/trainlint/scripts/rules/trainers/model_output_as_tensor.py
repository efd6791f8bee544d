"""The output of a Transformers model is used as a tensor.

Such a model returns an object with fields, such as `loss` and `logits`. It has none of a tensor's methods, and losses
reject it. Its `loss` is `None` unless the model is given `labels`.

Unpacking it gives the names of its fields. Only a model with a task head has `logits`, and only one without has
`last_hidden_state`.

## Wrong
```python
from transformers import AutoModelForSequenceClassification

model = AutoModelForSequenceClassification.from_pretrained("bert-base-uncased")
predictions = model(**batch).argmax(dim=-1)
```

## Right
```python
from transformers import AutoModelForSequenceClassification

model = AutoModelForSequenceClassification.from_pretrained("bert-base-uncased")
predictions = model(**batch).logits.argmax(dim=-1)
```
"""

from collections.abc import Iterator

from trainlint.findings import Severity
from trainlint.messages import Message
from trainlint.scripts.effects import E
from trainlint.scripts.engine.trace import Call, Event, Lookup, Unpack
from trainlint.scripts.engine.values import Attribute, Result, Value, is_a
from trainlint.scripts.libraries.batches import batch_keys
from trainlint.scripts.libraries.huggingface import LABELS, LACKED_FIELDS, LOSS_FIELD, RECORDS_SINCE
from trainlint.scripts.model.frameworks.outputs import models_of, returns_record
from trainlint.scripts.model.networks.losses import terms_of
from trainlint.scripts.model.program import Program
from trainlint.scripts.model.reach import is_caught, is_tested, runs_as_configured
from trainlint.scripts.rules import Report

_NEEDS_TENSOR = (E.TENSOR, E.READS_ORDER, E.VALUES_AND_INDICES, E.BACKWARD, E.CUTS_GRAPH, E.LOSS)


def check(program: Program) -> Iterator[Report]:
    if not program.doing(E.RETURNS_RECORD):
        return
    yield from _misread(program)
    losses = (call for call in program.object_calls if is_a(call.callee, E.LOSS))
    for use in (*program.doing(*_NEEDS_TENSOR), *losses):
        output = use.given("loss") or use.receiver or use.argument(0)
        if use.does(E.BACKWARD) and output and (unlabelled := _run_without_labels(program, output)):
            message = Message("This model is not given `labels`, so the `loss` of its output is `None`.")
            yield Report(unlabelled, Severity.ERROR, message, [(use.place, Message("used here"))], fails_at=[use.place])
        run = output.made_by if isinstance(output, Result) else None
        if run and returns_record(run) and not (use.followed or is_tested(use, run.result) or is_caught(use)):
            field = "loss" if use.does(E.BACKWARD) else "logits"
            message = Message(
                "{run} returns an output object, but this needs a tensor. Use its `{field}`.",
                run=run.place.quote,
                field=field,
            )
            related = [(run.place, Message("the model runs here"))]
            yield Report(use, Severity.ERROR, message, related, fault=f"{run.callee_place.code}.{field}")


def _misread(program: Program) -> Iterator[Report]:
    for unpack in program.events_of(Unpack):
        run = _record_from(unpack.value, unpack)
        if run and program.environment.at_least(*RECORDS_SINCE) and not program.anywhere(E.ASKS_FOR_TUPLE):
            message = Message(
                "{run} returns an output object, so this gets the names of its fields.", run=run.place.quote
            )
            yield Report(unpack, Severity.ERROR, message)
    for effect, names in LACKED_FIELDS.items():
        for lookup in (one for one in program.events_of(Lookup) if one.name in names):
            if (run := _record_from(lookup.base, lookup)) and all(is_a(one, effect) for one in models_of(run)):
                related = [(one.made_by.place, Message("created here")) for one in models_of(run) if one.made_by]
                message = Message("The output of this kind of model has no `{name}`.", name=lookup.name)
                yield Report(lookup, Severity.ERROR, message, related)


def _record_from(value: Value, use: Event) -> Call | None:
    run = value.made_by if type(value) is Result else None
    is_sure = (
        run and returns_record(run) and runs_as_configured(use) and not is_tested(use, value) and not is_caught(use)
    )
    return run if is_sure else None


def _run_without_labels(program: Program, loss: Value) -> Call | None:
    field = terms_of(loss)[0]
    run = field.base.made_by if isinstance(field, Attribute) and field.name == LOSS_FIELD else None
    if run is None or not returns_record(run) or not all(is_a(one, E.NEEDS_LABELS) for one in models_of(run)):
        return None
    is_changed = any(one.base in run.spread for one in program.stores)
    keys = [batch_keys(one) or [LABELS] for one in run.spread]
    has_labels = LABELS in run.keywords or len(run.args) > 2 or is_changed or any(LABELS in one for one in keys)
    return None if has_labels else run
