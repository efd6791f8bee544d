"""Failures that belong to one platform: Apple's GPUs, Ascend, OpenMP's runtimes and Ray."""

from trainlint.logs.causes import links
from trainlint.logs.causes.model import Cause, Fact, Seen, Sign, because, perhaps, probably
from trainlint.logs.events import Weight

_CANN = (
    "Before the job, run `source set_env.sh` from CANN's folder: `/usr/local/Ascend/ascend-toolkit` or "
    "`/usr/local/Ascend/cann`."
)

CAUSES = (
    Cause(
        "mps-unsupported",
        "devices",
        "Apple's GPU backend (MPS) could not run an operation.",
        signs=(
            "not currently implemented for the MPS device",
            "MPS framework doesn't support",
            "not supported on MPS",
            "Placeholder storage has not been allocated on MPS",
            "MPS does not support",
            "to the MPS backend but",
            "not supported at the MPS device",
            "LLVM ERROR: Failed to infer result type",
            "is not linked with support for mps",
            "MPS BFloat16 is only supported",
            Sign(notice="metal", weight=Weight.STOP),
        ),
        sample="NotImplementedError: The operator 'aten::_ctc_loss' is not currently implemented for the MPS device.",
        facts=(
            perhaps(
                Seen(r"xf16>", "all"),
                "An operation may mix float16 and float32, which MPS refuses.",
                "Turn half precision off, and train in float32.",
            ),
            because(
                r"operator '(?P<operator>[\w:.]{1,80})'",
                "This version of torch has no `{operator}` for MPS.",
                "Set `PYTORCH_ENABLE_MPS_FALLBACK=1` before torch is imported, to run it on the CPU.",
                "Or update torch, which may have it.",
            ),
            because(
                r"float64",
                "MPS has no float64, which is NumPy's default.",
                "Convert before moving: `tensor.float().to(device)`, or `array.astype(np.float32)`.",
            ),
            because(
                r"Placeholder storage",
                "One of the tensors, or the model, is still on the CPU.",
                'Move the model and every input with `.to("mps")`, or run all on the CPU.',
            ),
            because(
                r"BFloat16",
                "This version of torch or macOS has no bfloat16 on MPS.",
                "Use float16 or float32, or update to torch 2.3 and macOS 14.",
            ),
        ),
        causes=("The shapes or types may not match, or MPS may not support this operation.",),
        steps=(
            'Run on the CPU (`device="cpu"`). It either works or gives a Python error with the line.',
            "Update torch and macOS.",
        ),
        links=(links.TORCH + "notes/mps.html",),
    ),
    Cause(
        "ascend-error",
        "devices",
        "The software of the Ascend NPU (CANN) reported an error.",
        signs=(
            Sign(notice="ascend", weight=Weight.LOGGED),
            "NPU function error",
            "NPU error, error code is",
            "ACL stream synchronize failed",
            "call aclnn * failed",
            "The Inner error is reported as above",
            "HCCL error",
            "HCCL function error",
            "ACL error",
            *(
                Sign(f"{name}.so: cannot open shared object file * No such file")
                for name in ("libhccl", "libascendcl", "libascend_hal")
            ),
        ),
        sample="RuntimeError: call aclnnAdd failed, detail:EZ9999: Inner Error!",
        facts=(
            Fact(r"call (?P<operator>aclnn\w{1,60}) failed", "The operator is {operator}."),
            because(r"cannot open shared", "CANN's libraries are not on the library path.", _CANN),
            probably(
                Seen(r"init env failed|GEInitialize|SetCompileopt|No module named", "all"),
                "CANN could not start. Its operator compiler may lack a Python package.",
                'Install what CANN needs: `pip install "numpy<2" attrs cython decorator sympy cffi psutil scipy`.',
                _CANN,
            ),
        ),
        causes=(
            "The versions of CANN, its kernel package, the driver and torch_npu may not match.",
            "The operator may not support this type or shape.",
        ),
        steps=(
            "Install the torch_npu that is listed for your versions of CANN and torch, and CANN's kernel package for "
            "this chip.",
            "Run with `ASCEND_LAUNCH_BLOCKING=1` to get the right line, and read the first error in "
            "`~/ascend/log/debug/plog`.",
        ),
        links=("https://github.com/Ascend/pytorch",),
    ),
    Cause(
        "openmp-conflict",
        "environment",
        "Two OpenMP runtimes were loaded into one process.",
        signs=(Sign(notice="openmp"), "MKL_THREADING_LAYER=INTEL is incompatible"),
        sample="OMP: Error #15: Initializing libiomp5md.dll, but found libiomp5md.dll already initialized.",
        facts=(
            because(
                r"MKL_THREADING_LAYER",
                "MKL uses Intel's runtime, and torch has loaded GNU's.",
                "Set `MKL_THREADING_LAYER=GNU`, or import NumPy before torch.",
            ),
        ),
        causes=("Packages from conda and from pip may each bring their own copy.",),
        steps=(
            "Install NumPy and torch from the same source: `pip install --force-reinstall numpy`.",
            "`KMP_DUPLICATE_LIB_OK=TRUE` lets the run go on, but can give wrong results.",
        ),
        links=(links.INSTALL,),
    ),
    Cause(
        "ray-worker-died",
        "distributed",
        "A Ray worker died without a Python error of its own.",
        signs=(
            Sign(notice="ray-worker", weight=Weight.STOP),
            *(
                Sign(name, weight=Weight.LOST_PEER)
                for name in ("ActorDiedError", "RayActorError", "WorkerCrashedError")
            ),
        ),
        sample="ray.exceptions.WorkerCrashedError: The worker died unexpectedly while executing this task.",
        causes=(
            "The system may have killed it because main memory ran out.",
            "It may have crashed in native code, such as CUDA or NCCL.",
        ),
        steps=(
            "Look for the kill with `dmesg -T | grep -i kill`. If it is there, run fewer workers at once or ask for "
            "more memory.",
            "Read that worker's log on its node: `/tmp/ray/session_latest/logs/worker-*-PID.err`.",
        ),
        links=("https://docs.ray.io/en/latest/ray-core/scheduling/ray-oom-prevention.html",),
    ),
)
