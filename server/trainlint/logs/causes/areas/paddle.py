"""Failures that only PaddlePaddle has. Its messages for common failures are listed with those causes."""

from trainlint.logs.causes import links
from trainlint.logs.causes.areas.data import PADDLEREC_READER
from trainlint.logs.causes.model import Cause, Clearable, Fact, Sign, probably
from trainlint.logs.events import Weight

CAUSES = (
    Cause(
        "paddle-reader-failed",
        "Paddle",
        "Paddle's data reader raised an error, which ended the loader.",
        signs=(
            Sign("Blocking queue is killed because the data reader raises", weight=Weight.STOP),
            "error happened with msg: maximum recursion depth",
        ),
        sample="SystemError: (Fatal) Blocking queue is killed because the data reader raises an exception.",
        facts=(
            probably(
                r"maximum recursion",
                "The dataset skips invalid samples, and may have found no valid one.",
                "Check the label file: a tab between path and label, only characters of the dictionary, and no label "
                "longer than `max_text_length`.",
            ),
        ),
        causes=(
            "A sample may be unreadable: its path or its label is wrong, or its shape differs from the others.",
            "The workers may have run out of shared memory.",
        ),
        steps=(
            "Run with `num_workers=0`, or loop over the dataset itself, to see the reader's own error. Check the file "
            "that it names.",
            "In a container, pass `use_shared_memory=False`, or start it with a larger `--shm-size`.",
        ),
        links=(links.PADDLE,),
    ),
    Cause(
        "paddle-uninitialized-tensor",
        "Paddle",
        "A Paddle operator read a variable that had never been given a value.",
        signs=(
            "holder_ should not be null",
            "Error * holder_ should not be null",
            "Tensor not initialized yet",
            "Tensor holds no memory",
            "(NotFound) Cannot find * in scope",
            "NotFoundError: Cannot find * in scope",
            "contains uninitialized Tensor",
            "Input Variable * is not initialized",
        ),
        sample="RuntimeError: (NotFound) Cannot find fc_0.b_0 in scope.",
        facts=(
            Fact(r"Cannot find (?P<name>\S{1,120}) in scope", "It is {name}."),
            Fact(
                r"run sub program error",
                "It happened on a parameter server, in the step that applies the trainers' gradients.",
                "A trainer sent no gradient: it got no data (fewer files than trainers), it died, or `transpile` got "
                "a wrong trainer count. If the code also fails on fewer nodes, the server did not run its own startup "
                "program.",
                "Check that every trainer has data and reaches its first step, and that all nodes get the same "
                "trainer count and server list. On the server, run `t.get_startup_program(endpoint, pserver_program)`, "
                "not the default one.",
            ),
        ),
        causes=(
            Clearable("The startup program may not have run, or the wrong one ran, or it ran in another scope."),
            Clearable("The startup program may have run before `minimize()` added the optimizer's variables."),
            "An input may be empty, or may not have been fed.",
        ),
        steps=(
            Clearable(
                "Call `exe.run(startup_program)` once, after `minimize()` and before the first step, in the same scope."
            ),
            "Check that `feed` has every input of the program, and that no input is empty.",
        ),
        links=("https://github.com/PaddlePaddle/Paddle/issues/9487", links.PADDLE),
    ),
    Cause(
        "paddle-fluid-removed",
        "Paddle",
        "The code uses `paddle.fluid`, which this version of Paddle no longer has.",
        signs=(
            "No module named 'paddle.fluid",
            "module 'paddle' has no attribute 'fluid'",
            "cannot import name 'fluid' from 'paddle'",
            "module 'paddle.fluid' has no attribute",
            "module 'paddle.fluid.layers' has no attribute",
        ),
        sample="ModuleNotFoundError: No module named 'paddle.fluid'",
        causes=("The code, or a package that it imports, was written for Paddle 1.x or an early 2.x.",),
        steps=(
            "Install the version that the project names, or update the package that imports it.",
            "Or port the code to `paddle.static`, `paddle.nn` and `paddle.optimizer`.",
        ),
        links=(links.PADDLE,),
    ),
    Cause(
        "paddle-static-mode",
        "Paddle",
        "Static-graph code ran in Paddle's dynamic mode, the default since 2.0.",
        signs=(
            "is only supported in static graph mode",
            "call 'paddle.enable_static()'",
            "We don't support * in dynamic graph mode",
            "We don't support * in imperative mode",
        ),
        sample="AssertionError: In PaddlePaddle 2.x, we turn on dynamic graph mode by default, and 'data()' is only "
        "supported in static graph mode.",
        facts=(Fact(r"'(?P<function>\w{1,60}\(\))' is only supported", "The call was `{function}`."),),
        causes=("The script may be written for Paddle 1.x, or may have switched back with `disable_static()`.",),
        steps=("Call `paddle.enable_static()` right after the imports.",),
        links=(links.PADDLE,),
    ),
    Cause(
        "paddlerec-k8s-multinode",
        "Paddle",
        "PaddleRec on K8S found no training data: `check_filelist` returns None when the data path does not exist.",
        signs=(Sign("cannot unpack non-iterable NoneType", PADDLEREC_READER, clue="k8s", unless_clue="one-node"),),
        sample="PADDLEREC_CLUSTER_TYPE: K8S\nTraceback (most recent call last):\n"
        '  File "/usr/lib/python3.7/site-packages/paddlerec/core/utils/dataloader_instance.py", line 40, in '
        "dataloader_by_name\n"
        "TypeError: cannot unpack non-iterable NoneType object",
        clues=("nodes",),
        facts=(
            Fact(
                r"num_nodes: ?(?P<count>\d+)",
                "The job has {count} nodes, and collective mode on K8S supports only one.",
                within="clues",
            ),
        ),
        causes=(
            "Collective mode on K8S supports one node with several GPUs, and not several nodes.",
            "The dataset's `data_path` does not exist inside the container: the data was not mounted or "
            "downloaded there.",
        ),
        steps=(
            "Set `k8s_trainers: 1` in backend.yaml, and raise `k8s_gpu_card` for more GPUs.",
            "Check that `data_path` in config.yaml is where backend.yaml mounts or downloads the data.",
        ),
        links=("https://github.com/PaddlePaddle/PaddleRec",),
    ),
)
