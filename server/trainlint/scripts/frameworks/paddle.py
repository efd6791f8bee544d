"""Paddle's names. Those of `paddle.fluid` are read as their `paddle.static` twins."""

from trainlint.scripts.engine.machine import Machine, Summary
from trainlint.scripts.engine.trace import Block, Call, With
from trainlint.scripts.engine.values import Result, Value
from trainlint.scripts.frameworks.python import run_elsewhere

EXECUTOR = "paddle.static.Executor"
PARALLEL_EXECUTOR = "paddle.static.ParallelExecutor"
PROGRAM = "paddle.static.Program"
COMPILED_PROGRAM = "paddle.static.CompiledProgram"
PROGRAM_GUARD = "paddle.static.program_guard"
SCOPE_GUARD = "paddle.static.scope_guard"
GLOBAL_SCOPE = "paddle.static.global_scope"
DEFAULT_MAIN = "paddle.static.default_main_program"
DEFAULT_STARTUP = "paddle.static.default_startup_program"

EXPORTED = frozenset(
    (
        *(EXECUTOR, PARALLEL_EXECUTOR, PROGRAM, COMPILED_PROGRAM, PROGRAM_GUARD, SCOPE_GUARD, GLOBAL_SCOPE),
        *(DEFAULT_MAIN, DEFAULT_STARTUP),
    )
)
_OLD_HOMES = tuple(
    f"paddle.{package}{module}"
    for package in ("fluid", "base")
    for module in ("", ".framework", ".executor", ".compiler", ".parallel_executor")
)
ALIASES = {
    **{f"{home}.{name.rpartition('.')[2]}": name for home in _OLD_HOMES for name in EXPORTED},
    "paddle.v2.fluid": "paddle.fluid",
    "paddle.fluid.dygraph.Layer": "paddle.nn.Layer",
    "paddle.fluid.dygraph.layers.Layer": "paddle.nn.Layer",
    "paddle.fluid.dygraph.no_grad": "paddle.no_grad",
    "paddle.distributed.DataParallel": "paddle.DataParallel",
}


def guarded_program(block: Block, *, startup: bool) -> Value | None:
    """The main or startup program that the `program_guard`s around a block put in use. None: the global default."""
    for manager in (one for around in block.around(With) for one in reversed(around.managers)):
        if (guard := manager.made_by) and guard.name == PROGRAM_GUARD:
            program = guard.argument(1, "startup_program") if startup else guard.argument(0, "main_program")
            if program is not None:
                return program
    return None


def _default_program(m: Machine, call: Call) -> Value:
    in_use = guarded_program(m.block, startup=call.name == DEFAULT_STARTUP)
    return in_use or m.intern(call.name, (), lambda: Result(call))


def _spawn(m: Machine, call: Call) -> Value | None:
    return run_elsewhere(m, call, call.argument(0, "func"), call.argument(1, "args"), [])


FUNCTIONS: dict[str, Summary] = {
    DEFAULT_MAIN: _default_program,
    DEFAULT_STARTUP: _default_program,
    "paddle.distributed.spawn": _spawn,
}
