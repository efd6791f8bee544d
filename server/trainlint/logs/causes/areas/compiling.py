"""Code that is compiled when the job runs: extensions, Triton kernels and `torch.compile`."""

from trainlint.logs.causes import links, seen
from trainlint.logs.causes.model import Cause, Fact, Seen, Sign, because, perhaps, probably

_TOOLKIT = "Install the CUDA toolkit of the version in `torch.version.cuda`, and set `CUDA_HOME` to its folder."
UNKNOWN_ARCHITECTURE = probably(
    Seen(r"Unsupported gpu architecture|Unknown CUDA arch", "all"),
    "The CUDA toolkit or torch does not know this architecture. It may be older than the GPU.",
    'Install a newer version, or build for an older architecture: `export TORCH_CUDA_ARCH_LIST="8.0+PTX"`.',
)
_TOOLS = (
    because(
        Seen(r"Python\.h\W+(?:No such|file not found|没有)", "all"),
        "Python's header files are not installed.",
        "Install them: `apt install python3-dev`, in the version of this Python.",
    ),
    because(
        Seen(r"cannot find -l(?P<library>cu\w{0,20})", "all"),
        "The linker does not find CUDA's library lib{library}.so.",
        "Add its folder: `export LIBRARY_PATH=$CUDA_HOME/lib64:$LIBRARY_PATH`. Conda has it in `lib`, and libcuda.so "
        "is in `lib64/stubs`.",
        _TOOLKIT,
    ),
    because(
        Seen(r"cannot find -laio|libaio\.h: No such|JIT load the async_io", "all"),
        "libaio is not installed.",
        "Run `apt install libaio-dev`, or `conda install -c conda-forge libaio`.",
    ),
    probably(
        Seen(
            r"CUDA_HOME (?:environment|does not)|nvcc'?:? (?:not found|No such)|directory: '[^']*nvcc'|\b(?:cu\w+"
            r"|nv/target"
            r"|thrust/\w+)(?:\.h)?: No such file",
            "all",
        ),
        "The CUDA toolkit was not found, or is incomplete. PyTorch's own packages have no compiler.",
        _TOOLKIT,
        "On a cluster, `module load cuda` often does both.",
    ),
    probably(
        Seen(
            r"unsupported GNU version|too old version of GCC|unrecognized command.line option \W+std=|C\+\+17 or later"
            r"|parameter packs not expanded"
            r"|(?:greater|less) than the m\w+ required",
            "all",
        ),
        "The version of the C++ compiler may not match CUDA or PyTorch.",
        "Install a GCC that both support (at least 9; at most 11 for CUDA 11), and name it: `export CC=gcc-10 "
        "CXX=g++-10`.",
    ),
    UNKNOWN_ARCHITECTURE,
    because(
        Seen(r"THC/THC", "all"),
        "The extension uses THC, which PyTorch 1.11 removed.",
        "Use a newer version of the extension, or torch 1.10.",
    ),
    because(
        r"'where', 'cl'|Visual C\+\+|Compiler: cl is not found",
        "Microsoft's C++ compiler is not on the PATH.",
        "Install Visual Studio's C++ build tools, and start the run from its x64 Native Tools prompt.",
    ),
    because(
        Seen(r"Failed to find C compiler|No working C\+\+ compiler|'which', 'c\+\+'|exec\w* \W+cc1plus", "all"),
        "No working C and C++ compiler was found.",
        "Run `apt install build-essential`, or name a compiler with `CC` and `CXX`.",
    ),
)

CAUSES = (
    Cause(
        "extension-build-failed",
        "environment",
        "A C++ or CUDA extension could not be compiled.",
        signs=(
            "Error building extension",
            "Error compiling objects for extension",
            "Command '['ninja'",
            "CUDA_HOME environment variable is not set",
            "CUDA_HOME does not exist",
            "Command '['where', 'cl']",
            "Unable to JIT load the",
            "Command '['which', 'c++']",
            "Microsoft Visual C++ * is required",
            "No such file or directory: * bin/nvcc'",
            "object has no attribute 'ds_opt_adam'",
            Sign("cannot open shared object file * No such file", ("cpp_extension.py",)),
        ),
        sample="RuntimeError: Error building extension 'fused_adam'",
        facts=(
            Fact(r"building extension '(?P<name>\w{1,80})'", "It is {name}."),
            *_TOOLS,
            perhaps(
                r"cannot open shared",
                "A build may have failed earlier or on another rank, so that the library is missing.",
                "Delete `~/.cache/torch_extensions`, run one process, and read the compiler's first error.",
            ),
            perhaps(
                r"(?:fused|cpu)_adam",
                "",
                'To train without this extension, set `"torch_adam": true` in the optimizer\'s `params` of the '
                "DeepSpeed configuration.",
            ),
        ),
        causes=(
            "The CUDA toolkit or the C++ compiler may not match PyTorch.",
            "An interrupted build may have left its files.",
        ),
        steps=(
            "Compare `nvcc --version` with `torch.version.cuda`, and set `CUDA_HOME` to a toolkit of that version. "
            "Check that `gcc --version` is at least 9, and that `python3-dev` is installed.",
            "Delete `~/.cache/torch_extensions`, build again, and read the compiler's first `error:` line.",
        ),
        links=(links.TORCH + "cpp_extension.html",),
        points_to="compiler-error",
    ),
    Cause(
        "kernel-compile-failed",
        "environment",
        "Triton or `torch.compile` could not build a kernel.",
        signs=(
            *(
                Sign(name, is_vague=True)
                for name in ("BackendCompilerFailed", "InductorError", "CompilationError", "torch._dynamo.exc.")
            ),
            "out of resource: shared memory",
            "Failed to find C compiler",
            "No working C++ compiler",
            "Cannot find a working triton installation",
            "libcuda.so cannot found",
            "PassManager::run failed",
            "Triton Error [CUDA]: device kernel image",
            "not yet supported for torch.compile",
            "Dynamo is not supported on Python",
            Sign("CalledProcessError", ("/triton/",)),
        ),
        sample="Traceback (most recent call last):\n"
        '  File "train.py", line 9, in <module>\n'
        "triton.runtime.errors.OutOfResources: out of resource: shared memory, Required: 131072, Hardware "
        "limit: 101376.",
        facts=(
            perhaps(
                Seen(r"triton.{0,30}CompilationError", "head"),
                "The kernel may be written for another version of Triton.",
                "Install the version of Triton that the kernel's project names, or turn the kernel off. Some models "
                "use plain attention once Triton is uninstalled.",
                unless=Seen(r"_inductor/", "stack"),
            ),
            because(
                r"Required: (?P<needed>\d+), Hardware limit: (?P<limit>\d+)",
                "The kernel needs {needed} bytes of the GPU's on-chip memory, and this GPU has {limit}. The batch "
                "size does not change that.",
                "Lower the kernel's `num_stages` or its block sizes, or use the model's attention without Triton.",
            ),
            because(
                r"libcuda\.so cannot",
                "Triton does not find the driver's library.",
                "Run `ldconfig` on the folder of libcuda.so, or set `TRITON_LIBCUDA_PATH` to it.",
            ),
            *_TOOLS,
            perhaps(
                [r"(?i)triton|Windows", seen.WINDOWS],
                "Triton has no official build for Windows.",
                "Run under WSL, or install `triton-windows`.",
            ),
            perhaps(
                Seen(r"CalledProcessError", "head"),
                "GCC could not build Triton's helper, which needs Python's headers and libcuda.so.",
                "Run `apt install build-essential python3-dev`, and add the folder of libcuda.so to `LIBRARY_PATH`.",
            ),
        ),
        causes=(
            "The version of Triton may not match torch, the kernel or this GPU.",
            "The model may do something that the compiler does not support.",
        ),
        steps=(
            "Run without `torch.compile`, or with `TORCHDYNAMO_DISABLE=1`. If an error remains, it comes from the "
            "model.",
            "Install the version of Triton that this torch requires (`pip check` names it), or update both.",
        ),
        links=(links.TORCH + "torch.compiler_troubleshooting.html",),
    ),
)
