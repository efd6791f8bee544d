"""Paddle's static programs: which are trained, which startup program each needs, and where they are run."""

from typing import NamedTuple

from trainlint.scripts.engine.trace import Call, With
from trainlint.scripts.engine.values import Const, Either, Item, Result, Value, objects
from trainlint.scripts.frameworks import paddle
from trainlint.scripts.model.order import precedes
from trainlint.scripts.model.program import Program, made_by, once

# A program is the value that `Program()` or a transpiler returned, or the name of the function for a default one.
Graph = Value | str

_TRAINING_METHODS = ("run", "train_from_dataset")
_SAME_GRAPH = ("with_data_parallel", "with_inference_optimize")


class Minimize(NamedTuple):
    call: Call
    main: Graph | None
    startup: Graph | None


class Run(NamedTuple):
    call: Call
    executor: Value
    graph: Graph | None  # None: not known
    scope: Value | None  # None: the global one


class Need(NamedTuple):
    """A run that trains, the startup program that it needs, and the last call that adds to that program."""

    run: Run
    startup: Graph
    completed_by: Call


def graph_of(value: Value | None, default: str) -> Graph | None:
    """The program that running a value runs, if that is known."""
    if value is None or (isinstance(value, Const) and value.value is None):
        return default
    if isinstance(value, Either):
        graphs = {graph_of(one, default) for one in objects(value)}
        return graphs.pop() if len(graphs) == 1 else None
    if isinstance(value, Item) and value.base.made_by and value.base.made_by.method == "get_pserver_programs":
        return value
    if not isinstance(value, Result):
        return None
    call = value.made_by
    if call.name in (paddle.DEFAULT_MAIN, paddle.DEFAULT_STARTUP):
        return call.name
    if call.name == paddle.COMPILED_PROGRAM:
        return graph_of(call.argument(0, "program_or_graph"), default)
    if call.method in _SAME_GRAPH:
        return graph_of(call.receiver, default)
    is_program = call.name == paddle.PROGRAM or call.method == "clone"
    return value if is_program or call.method in ("get_trainer_program", *SERVER_METHODS) else None


SERVER_METHODS = ("get_pserver_program", "get_startup_program")


def _in_use(call: Call, *, startup: bool) -> Graph | None:
    default = paddle.DEFAULT_STARTUP if startup else paddle.DEFAULT_MAIN
    return graph_of(paddle.guarded_program(call.block, startup=startup), default)


@once
def minimizes(program: Program) -> list[Minimize]:
    found = []
    for call in program.methods("minimize"):
        loss, given = call.argument(0, "loss"), call.argument(1, "startup_program")
        built = loss.made_by if loss and loss.made_by and loss.made_by.name.startswith("paddle.") else call
        startup = graph_of(given, paddle.DEFAULT_STARTUP) if given else _in_use(call, startup=True)
        found.append(Minimize(call, _in_use(built, startup=False), startup))
    return found


def scope_at(call: Call) -> Value | None:
    guards = (guard for block in call.block.around(With) for guard in block.managers)
    guarded = next((made.argument(0, "scope") for one in guards for made in made_by(one, paddle.SCOPE_GUARD)), None)
    scope = call.keywords.get("scope")
    if scope is None or isinstance(scope, Const) or made_by(scope, paddle.GLOBAL_SCOPE):
        scope = guarded
    return None if made_by(scope, paddle.GLOBAL_SCOPE) else scope


@once
def runs(program: Program) -> list[Run]:
    """Every `run` that may be an executor's."""
    found = []
    for call in program.methods(*_TRAINING_METHODS):
        if call.receiver is None or call.followed:
            continue
        parallel = made_by(call.receiver, paddle.PARALLEL_EXECUTOR)
        given = parallel[0].argument(2, "main_program") if parallel else call.argument(0, "program")
        graph = graph_of(given, paddle.DEFAULT_MAIN) if given else _in_use(call, startup=False)
        found.append(Run(call, call.receiver, None if call.spread else graph, scope_at(call)))
    return found


def _origin(graph: Graph | None, at: Call) -> tuple[Graph | None, Call]:
    """The program that a clone or a trainer program was made from, and the moment whose state it has."""
    while isinstance(graph, Result) and graph.made_by.name != paddle.PROGRAM:
        at = graph.made_by
        if at.method == "clone" and not at.arguments:
            graph = graph_of(at.receiver, paddle.DEFAULT_MAIN)
        else:
            graph = paddle.DEFAULT_MAIN if at.method == "get_trainer_program" else None
    return graph, at


def needs(program: Program) -> list[Need]:
    """The runs of a known executor that train or serve."""
    found = []
    for run in runs(program):
        if not made_by(run.executor, paddle.EXECUTOR, paddle.PARALLEL_EXECUTOR):
            continue
        if server := _server_need(program, run):
            found.append(server)
            continue
        main, moment = _origin(run.graph, run.call)
        trained = [one for one in minimizes(program) if main and one.main == main and precedes(one.call, moment)]
        if trained and trained[-1].startup is not None:
            found.append(Need(run, trained[-1].startup, trained[-1].call))
    return found


def _server_need(program: Program, run: Run) -> Need | None:
    """A parameter server has a startup program of its own. Where none was asked for, its method's name stands in."""
    graph = run.graph
    if isinstance(graph, Item) and isinstance(graph.key, Const) and graph.key.value == 0 and graph.base.made_by:
        pair = (one.value for one in program.assigns if isinstance(one.value, Item) and one.value.base is graph.base)
        startup = next((one for one in pair if one is not graph), None)
        return Need(run, startup, graph.base.made_by) if startup else None
    if isinstance(graph, Result) and graph.made_by.method == "get_pserver_program" and graph.made_by.receiver:
        asked = program.methods_on(graph.made_by.receiver, "get_startup_program")
        if len(asked) > 1:
            return None
        return Need(run, asked[0].result, asked[0]) if asked else Need(run, "get_startup_program", graph.made_by)
    return None
