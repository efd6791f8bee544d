"""Python's built-in functions and standard library."""

import math
import posixpath
from collections.abc import Callable

from trainlint.scripts.engine import access, calls, iteration
from trainlint.scripts.engine.logic import text_of
from trainlint.scripts.engine.machine import Machine, Summary
from trainlint.scripts.engine.operators import fold
from trainlint.scripts.engine.trace import Call
from trainlint.scripts.engine.values import (
    Bound,
    Class,
    Const,
    Either,
    Function,
    Instance,
    Mapping,
    Result,
    Seq,
    Super,
    Value,
)

# The CPU count stands for that of a cluster node. Only its order of size matters.
CPU_COUNT = 64
CPU_LABEL = "the CPU count"

ALIASES = {
    "tqdm.auto.tqdm": "tqdm.tqdm",
    "tqdm.autonotebook.tqdm": "tqdm.tqdm",
    "tqdm.notebook.tqdm": "tqdm.tqdm",
    "tqdm.tqdm_notebook": "tqdm.tqdm",
    "multiprocessing.cpu_count": "os.cpu_count",
    "torch.multiprocessing.cpu_count": "os.cpu_count",
    "psutil.cpu_count": "os.cpu_count",
    "joblib.cpu_count": "os.cpu_count",
    "os.process_cpu_count": "os.cpu_count",
    "os.getenv": "os.environ.get",
    "io.open": "builtins.open",
    "codecs.open": "builtins.open",
}
EXPORTED = frozenset(("itertools.chain", "itertools.cycle", "functools.partial", "copy.deepcopy", "tqdm.tqdm"))
ITERATES_ARGUMENT = frozenset(
    (
        *("builtins.iter", "builtins.list", "builtins.tuple", "itertools.cycle"),
        *("tqdm.tqdm", "rich.progress.track"),
    )
)
PURE = frozenset(("builtins.hasattr", "platform.system"))
NEVER_RETURNS = frozenset(("sys.exit", "builtins.exit", "builtins.quit", "os._exit"))
# Packages that do nothing to a model or an optimizer that they are handed.
HARMLESS = frozenset(
    (
        *("builtins", "collections", "copy", "functools", "itertools", "json", "logging", "loguru", "math", "os"),
        *("pathlib", "pickle", "pprint", "time", "warnings", "numpy", "matplotlib", "tqdm", "rich", "wandb"),
        *("tensorboardX", "torchinfo", "torchsummary", "torchvision", "thop", "argparse", "types"),
    )
)
# Methods that only print or record what they are handed.
HARMLESS_METHODS = frozenset(
    ("info", "debug", "warning", "warn", "error", "format", "write", "watch", "add_graph", "add_scalar", "print")
)


def _folding(function: Callable[..., object]) -> Summary:
    def summary(m: Machine, call: Call) -> Value | None:
        operands = call.args if call.receiver is None else [call.receiver, *call.args]
        if len(operands) == 1 and function in (min, max):
            operands = iteration.members(m, operands[0]) or []
        if call.keywords or call.spread or not operands:
            return None
        choice = next((operand for operand in operands if isinstance(operand, Either)), None)
        if choice is None:
            return fold(m, call.name or call.method, function, operands)
        return m.each(
            choice,
            lambda one: (
                fold(m, call.name or call.method, function, [one if o is choice else o for o in operands])
                or Result(call)
            ),
        )

    return summary


def _cpu_count(m: Machine, call: Call) -> Value:
    return m.intern(CPU_LABEL, (), lambda: Const(CPU_COUNT, certain=False, label=CPU_LABEL))


def _length(m: Machine, call: Call) -> Value | None:
    of = call.argument(0)
    if isinstance(of, Result) and of.made_by.name == "os.sched_getaffinity":
        return _cpu_count(m, call)
    return m.intern(call.name, call.arguments, lambda: Result(call))


def _environment(m: Machine, call: Call) -> Value:
    def read() -> Value:
        result, default = Result(call), call.argument(1, "default")
        if not isinstance(default, Const):
            return result
        label = f"the default for `${text_of(call.argument(0)) or '…'}`"
        return Const(default.value, default.written, certain=False, label=label, inputs=(result, default))

    return m.intern(call.name, call.arguments, read)


def _super(m: Machine, call: Call) -> Value | None:
    if len(call.args) == 2 and isinstance(call.args[0], Class):
        return Super(call.args[1], call.args[0])
    function = m.scope.function
    if call.args or function is None or function.owner is None or not function.node.args.args:
        return None
    return Super(access.read_name(m, function.node.args.args[0].arg), function.owner)


def _getattr(m: Machine, call: Call) -> Value | None:
    if len(call.args) < 2 or (name := text_of(call.args[1])) is None:
        return None
    base, key, *default = call.args
    if default and isinstance(base, Mapping) and not base.is_open and name not in base.entries:
        return default[0].as_default(f"the default for `{name}`") if isinstance(default[0], Const) else default[0]
    found = access.read_attribute(m, base, name)
    return found if isinstance(key, Const) and key.certain else m.either(key, found, Result(call))


def _setattr(m: Machine, call: Call) -> Value | None:
    if len(call.args) != 3:
        return None
    base, key, value = call.args
    if isinstance(key, Const) and key.certain and isinstance(key.value, str):
        access.write_attribute(m, base, key.value, value, call.node)
    else:
        access.forget(base)
        base.attrs[call] = value
    return m.none


def _isinstance(m: Machine, call: Call) -> Value | None:
    if len(call.args) != 2:
        return None
    kinds = iteration.members(m, call.args[1]) or [call.args[1]]

    def test(value: Value) -> Value:
        if isinstance(value, Instance) and any(kind in value.cls.lineage for kind in kinds):
            return m.true
        if isinstance(value, Result) and value.made_by.callee in kinds:
            return m.true
        if isinstance(value, Seq) and value.kind in ("list", "tuple"):
            return m.true if m.external(f"builtins.{value.kind}") in kinds else m.false
        if isinstance(value, (Instance, Function)) and all(_is_container_type(m, kind) for kind in kinds):
            return m.false
        return m.intern(call.name, (value, *kinds), lambda: Result(call))

    return m.each(call.args[0], test)


def _is_container_type(m: Machine, kind: Value) -> bool:
    return any(kind is m.external(f"builtins.{name}") for name in ("list", "tuple", "str"))


def _partial(m: Machine, call: Call) -> Value | None:
    return Bound(call.args[0], tuple(call.args[1:]), call.keywords) if call.args and not call.spread else None


def run_elsewhere(m: Machine, call: Call, target: Value | None, args: Value | None, first: list[Value]) -> Value | None:
    """`target(*first, *args)` in another process or thread."""
    if not isinstance(target, (Function, Bound)):
        return None
    known = [] if args is None else iteration.members(m, args)
    spread = [args] if known is None and args else []
    calls.call(m, call.node, target, [*first, *(known or [])], {}, spread)
    return Result(call)


def _process(m: Machine, call: Call) -> Value | None:
    if "kwargs" in call.keywords:
        return None
    return run_elsewhere(m, call, call.argument(1, "target"), call.argument(3, "args"), [])


FUNCTIONS: dict[str, Summary] = {
    **{f"builtins.{function.__name__}": _folding(function) for function in (int, float, str, bool, abs, min, max)},
    "builtins.round": _folding(lambda number: round(number)),
    "math.ceil": _folding(math.ceil),
    "math.floor": _folding(math.floor),
    "os.path.join": _folding(posixpath.join),
    "os.path.dirname": _folding(posixpath.dirname),
    "os.path.abspath": _folding(str),
    "os.path.realpath": _folding(str),
    "os.cpu_count": _cpu_count,
    "os.environ.get": _environment,
    "builtins.len": _length,
    "builtins.super": _super,
    "builtins.getattr": _getattr,
    "builtins.setattr": _setattr,
    "builtins.isinstance": _isinstance,
    "functools.partial": _partial,
    "multiprocessing.Process": _process,
    "torch.multiprocessing.Process": _process,
    "threading.Thread": _process,
}
METHODS: dict[str, Summary] = {
    "lower": _folding(str.lower),
    "upper": _folding(str.upper),
    "startswith": _folding(str.startswith),
    "endswith": _folding(str.endswith),
}
