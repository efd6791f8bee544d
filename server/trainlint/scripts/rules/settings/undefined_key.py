"""The code reads a key that the configuration or the dict does not have.

The rule reads the YAML or JSON file that the script loads, Hydra's configuration with its defaults list, a yacs node,
the arguments that `save_hyperparameters()` keeps, and dict literals in the code, also those that become a batch.
It also checks each `${a.b}` in a value that OmegaConf resolves. Where the run chooses a YAML file, it reports a key
that none of the project's YAML files has, if they have the other keys that are read.

It is silent when other code may add keys, and when the code first checks that the key exists. It is silent too when a
run may bring other settings and several keys are missing, or when the README or a launch file adds the key on Hydra's
command line.

## Names
Where other code may add keys, it still reports a name that differs from a key by one inner letter, if no code or
YAML file of the project has that name.

## Wrong
```python
import torch

def evaluate():
    return {"loss": 0.3, "accuracy": 0.9}

print(evaluate()["acuracy"])
```

## Right
```python
import torch

def evaluate():
    return {"loss": 0.3, "accuracy": 0.9}

print(evaluate()["accuracy"])
```

## Fix
Change to the most similar key. It is not safe: that name is a guess.
"""

from collections.abc import Iterator

from trainlint.findings import Severity
from trainlint.messages import Message, sentences
from trainlint.scripts.fixes.names import rename, suggestion
from trainlint.scripts.model.code.chosen_files import missing_in_every_file
from trainlint.scripts.model.code.lookups import (
    broken_references,
    missing_in_batches,
    missing_keys,
    nearest,
    nearest_key,
    yaml_keys,
)
from trainlint.scripts.model.program import Program
from trainlint.scripts.rules import Report


def check(program: Program) -> Iterator[Report]:
    for lookup, mapping in missing_keys(program):
        name, schema = lookup.name, mapping.schema
        if schema and schema.kind == "options":
            continue
        if schema and schema.file:
            problem = Message(
                "{holder} has no key `{name}` in {file}.", holder=lookup.holder.quote, name=name, file=schema.file
            )
        else:
            problem = Message("{holder} has no key `{name}`.", holder=lookup.holder.quote, name=name)
        meant = nearest_key(program, name, mapping.entries)
        fixes = [rename(lookup.place, name, meant)]
        yield Report(
            lookup,
            Severity.ERROR,
            sentences(problem, suggestion(meant)),
            fixes=fixes,
            fault=f"{lookup.holder.code} {name}",
        )
    for lookup, keys in missing_in_batches(program):
        problem = Message("{holder} has no key `{name}`.", holder=lookup.holder.quote, name=lookup.name)
        meant = nearest_key(program, lookup.name, keys)
        fixes = [rename(lookup.place, lookup.name, meant)]
        yield Report(lookup, Severity.ERROR, sentences(problem, suggestion(meant)), fixes=fixes)
    for lookup in missing_in_every_file(program):
        problem = Message("No YAML file of this project has the key `{name}`.", name=lookup.name)
        meant = nearest(lookup.name, list(yaml_keys(program) or ()))
        fixes = [rename(lookup.place, lookup.name, meant)]
        yield Report(lookup, Severity.ERROR, sentences(problem, suggestion(meant)), fixes=fixes, fault=lookup.name)
    for event, broken in broken_references(program):
        meant = nearest(broken.name, broken.alternatives)
        problem = Message("This value refers to `{name}`, which is not defined.", name=broken.name)
        related = [(broken.place, Message("the reference is here"))]
        fixes = [rename(broken.place, broken.name, meant)]
        yield Report(event, Severity.ERROR, sentences(problem, suggestion(meant)), related, fixes)
