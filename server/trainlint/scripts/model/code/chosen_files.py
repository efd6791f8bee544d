"""The keys that are read from a YAML file which a run chooses, as with a required `--config`."""

from collections import defaultdict
from collections.abc import Iterator

from trainlint.scripts.effects import E
from trainlint.scripts.engine.trace import Call, Lookup
from trainlint.scripts.engine.values import Const, Item, Result, Value, is_a, objects
from trainlint.scripts.model.code.lookups import fails, is_expected, yaml_keys
from trainlint.scripts.model.escapes import is_out_of_sight
from trainlint.scripts.model.program import Program

# The file is taken for one of the project's own if they have this many keys for each one that they lack.
_KEYS_FOR_EACH_MISSING = 5


def missing_in_every_file(program: Program) -> Iterator[Lookup]:
    """The keys that no YAML file of the project has at any depth, and that no code adds."""
    read: defaultdict[Value, list[Lookup]] = defaultdict(list)
    for lookup in program.events_of(Lookup) if program.doing(E.PARSES_YAML) else ():
        if lookup.is_by_key and (whole := _parsed_file(lookup.base)):
            read[whole].append(lookup)
    for whole, lookups in read.items():
        names = {one.name for one in lookups}
        keys = yaml_keys(program) if len(names) > _KEYS_FOR_EACH_MISSING else None
        missing = set() if keys is None else names - keys
        absent = [one for one in lookups if one.name in missing and not is_expected(program, one)]
        is_own = len(names - missing) >= _KEYS_FOR_EACH_MISSING * len({one.name for one in absent})
        if absent and is_own and not _may_have_gained_keys(program, whole):
            yield from (one for one in absent if fails(program, one, on_any_path=False))


def _parsed_file(value: Value | None) -> Value | None:
    """The data of an unknown file, if the value is that or a part of it."""
    while type(value) is Item:
        value = value.base
    return value if type(value) is Result and is_a(value, E.PARSES_YAML) else None


def _may_have_gained_keys(program: Program, whole: Value) -> bool:
    def is_part(*values: Value | None) -> bool:
        return any(_parsed_file(one) is whole for value in values if value for one in objects(value))

    def may_store(call: Call) -> bool:
        if call.skipped:
            return program.may_do(call, E.STORES_BY_NAME) and is_part(*call.arguments)
        if is_part(call.receiver):
            return call.does(E.STORES_BY_NAME)
        return call.discarded and call.receiver is None and is_out_of_sight(call) and is_part(*call.arguments)

    by_name = (
        one.base for one in program.stores if one.key is not None and not (type(one.key) is Const and one.key.certain)
    )
    return is_part(*by_name) or any(map(may_store, program.calls))
