"""Each cause by its own sample, in its other spellings, and where the context decides."""

import pytest
import regex

from tests.logs.support import MAIN, SITE, STEP, check, covered, frame_of, root, torchrun, traceback
from trainlint.findings import Severity
from trainlint.logs import rules
from trainlint.logs.causes import CAUSES
from trainlint.logs.causes.model import Cause, Evidence, Seen
from trainlint.logs.curves.pages import RULES

LOAD = (SITE + "torch/serialization.py", 1040, "load", "return _legacy_load(opened_file)")
RESUME = ("/proj/train.py", 12, "resume", "state = torch.load(args.resume, map_location='cpu')")
HANDOVER = (SITE + "torch/multiprocessing/reductions.py", 495, "rebuild_storage_fd", "fd = df.detach()")
COLLATE = (SITE + "torch/utils/data/_utils/collate.py", 163, "collate_tensor_fn", "return torch.stack(batch, 0)")
READER = (SITE + "paddlerec/core/utils/dataloader_instance.py", 40, "dataloader_by_name", "a, b = check_filelist(p)")
STACK = "RuntimeError: stack expects each tensor to be equal size, but got [3, 8] at entry 0 and [1, 8] at entry 1"
HINT = "The error itself says: {hint}"
UNPACK = "TypeError: cannot unpack non-iterable NoneType object"


@pytest.mark.parametrize("cause", CAUSES, ids=lambda cause: cause.name)
def test_sample_is_diagnosed_as_its_cause(cause: Cause) -> None:
    found = root(cause.sample + "\n")
    assert found.rule == cause.name
    assert covered(found, cause.sample) in cause.sample
    assert found.log.advice.steps and found.log.advice.links
    assert found.severity is (Severity.INFO if cause.name == "interrupted" else Severity.ERROR)


@pytest.mark.parametrize("cause", CAUSES, ids=lambda cause: cause.name)
def test_facts_use_only_groups_that_their_pattern_has(cause: Cause) -> None:
    for fact in cause.facts:
        values = {name: "VALUE" for seen in fact.evidence for name in regex.compile(seen.pattern).groupindex}
        assert all(regex.compile(seen.pattern) for seen in fact.unless) and (fact.step or not fact.is_sure)
        assert "".join((fact.says, fact.cause, *fact.steps)).format(**values, frame="a.py:1", suspects="timm")
    assert all(text.format() == text for text in (cause.says, *cause.causes))
    assert all(text.format(suspects="{suspects}") == text for text in (*cause.steps, cause.fallback))
    message, advice = cause.explain(Evidence(cause.sample), None)
    assert {one.template for one in (*advice.causes, *advice.steps)} <= {*cause.templates(), HINT}
    assert str(message).startswith(cause.says)


def test_a_fact_whose_pattern_runs_out_of_time_is_left_out(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr("trainlint.logs.causes.model.MAX_MATCH_SECONDS", 0.01)
    fact = Seen(r"(?P<end>a|aa)+$")
    assert (fact.values_in("aaa"), fact.values_in("a" * 99 + "b")) == ({"end": "a"}, None)


@pytest.mark.parametrize("helper", ["load_checked", "load_checked__"])
@pytest.mark.parametrize(
    ("first", "last", "rule"),
    [
        ("RuntimeError: PytorchStreamReader failed reading zip archive", "is cut short", "checkpoint-corrupt"),
        ("EOFError: Ran out of input", "is empty", "checkpoint-corrupt"),
        ("UnpicklingError: invalid load key, 'v'.", "is a Git LFS pointer: run `git lfs pull`", "checkpoint-corrupt"),
        ("UnpicklingError: invalid load key, '<'.", "is a web page, not a checkpoint", "checkpoint-corrupt"),
        ("UnpicklingError: Weights only load failed.", "is a safetensors file", "checkpoint-corrupt"),
        ("", "is damaged: the checksum of a/data/0 is wrong", "checkpoint-corrupt"),
        ("", "cannot be loaded: PytorchStreamReader failed reading file data/0", "checkpoint-corrupt"),
        ("", "cannot be loaded: Weights only load failed. GLOBAL argparse.Namespace", "checkpoint-weights-only"),
        ("", "cannot be loaded: Weights only load failed.", "checkpoint-weights-only"),
        ("", "cannot be loaded: Attempting to deserialize object on a CUDA device", "checkpoint-device-unavailable"),
    ],
)
def test_the_load_helper_names_the_file_and_is_not_the_users_frame(
    helper: str, first: str, last: str, rule: str
) -> None:
    call = ("/proj/train.py", 50, "resume", f"state = {helper}(args.resume)")
    inside = ("/proj/train.py", 17, helper, "return torch.load(f, *args, **kwargs)")
    log = traceback(f"RuntimeError: my runs/best.pt {last}", MAIN, call, inside, *[LOAD] * (not first))
    if first:
        link = "\nThe above exception was the direct cause of the following exception:\n\n"
        log = traceback(first, inside, LOAD) + link + log
    found = root(log)
    assert (found.rule, frame_of(found)) == (rule, ("train.py", 50)) and "my runs/best.pt" in str(found.message)


def test_every_cause_has_a_page_with_its_sample() -> None:
    pages = {rule.name: rule.page for rule in rules()}
    assert len(pages) == len(CAUSES) + len(RULES)
    assert all(cause.sample in pages[cause.name] and "## What to try" in pages[cause.name] for cause in CAUSES)


@pytest.mark.parametrize(
    ("error", "frames", "cause", "fact"),
    [
        (
            "FileNotFoundError: [Errno 2] No such file or directory",
            [HANDOVER],
            "dataloader-fd-sharing",
            "not a data file",
        ),
        ("FileNotFoundError: [Errno 2] No such file or directory: '/d/a.jpg'", [], "file-not-found", "/d/a.jpg"),
        ("EOFError: Ran out of input", [RESUME, LOAD], "checkpoint-corrupt", "`args.resume`, loaded at train.py:12"),
        ("EOFError: Ran out of input", [], "data-file-corrupt", "engine.py:41"),
        ("OSError: [Errno 22] Invalid argument", [RESUME, LOAD], "checkpoint-corrupt", "args.resume"),
        ("OSError: [Errno 22] Invalid argument", [], "uncaught-exception", "Invalid argument"),
        (STACK, [COLLATE], "batch-collate-mismatch", "[3, 8] and another [1, 8]"),
        (STACK, [], "shape-mismatch", "[3, 8]"),
        (UNPACK, [READER], "file-not-found", "check_filelist"),
        (UNPACK, [], "uncaught-exception", "NoneType"),
        ("RuntimeError: cuda runtime error (2) : out of memory at THCStorage.cu:58", [], "cuda-oom", ""),
        ("OutOfMemoryError:\n: CUDA out of memory. Tried to allocate 56.00 MiB.", [], "cuda-oom", ""),
        (
            "RuntimeError: CUDA out of memory. Tried to allocate 20.00 MiB (GPU 1; 10.76 GiB total capacity; "
            "9.50 GiB already allocated; 3.44 MiB free; 9.9 GiB reserved)",
            [],
            "cuda-oom",
            "20.00 MiB more, and GPU 1 had 3.44 MiB free of 10.76 GiB",
        ),
        (
            "RuntimeError: NCCL error in: a.cpp:1, unhandled cuda error\nLast error:\nCuda failure 2 'out of memory'",
            [],
            "cuda-oom",
            "",
        ),
        (
            "RuntimeError: Input type (torch.FloatTensor) and weight type (torch.cuda.FloatTensor) should be the same",
            [],
            "device-mismatch",
            "",
        ),
        (
            "RuntimeError: Input type (torch.cuda.HalfTensor) and weight type (torch.cuda.FloatTensor) should be "
            "the same",
            [],
            "dtype-mismatch",
            "Half",
        ),
        ("RuntimeError: Address already in use", [], "port-in-use", ""),
        (
            "RuntimeError: The server socket has failed to bind to [::]:29501 (errno: 98 - Address already in use).",
            [],
            "port-in-use",
            "29501",
        ),
        (
            "ValueError: operands could not be broadcast together with shapes (2,) (3,)",
            [],
            "shape-mismatch",
            "(2,) (3,)",
        ),
        (
            "IndexError: Dimension out of range (expected to be in range of [-1, 0], but got 1)",
            [],
            "shape-mismatch",
            "",
        ),
        ("IndexError: list index out of range", [], "index-out-of-range", ""),
        ("ModuleNotFoundError: No module named 'torch._six'", [], "api-removed", "torch._six"),
        (
            "ImportError: libcudart.so.11.0: cannot open shared object file: No such file or directory",
            [],
            "binary-mismatch",
            "libcudart",
        ),
        (
            "ImportError: cannot import name 'a' from partially initialized module 'b' (/proj/b.py)",
            [],
            "uncaught-exception",
            "",
        ),
        ("RuntimeError: DataLoader worker (pid 7) is killed by signal: Hangup. ", [], "terminal-hangup", ""),
        (
            "RuntimeError: [enforce fail at CPUAllocator.cpp:65] . DefaultCPUAllocator: can't allocate memory: "
            "you tried to allocate 99 bytes.",
            [],
            "host-oom",
            "99 bytes",
        ),
        (
            "RuntimeError: CUDA error: CUBLAS_STATUS_EXECUTION_FAILED when calling `cublasSgemm`",
            [],
            "cuda-library-error",
            "EXECUTION_FAILED",
        ),
        ("RuntimeError: CUDA error: no CUDA-capable device is detected", [], "cuda-unavailable", ""),
        (
            "ValueError: Error initializing torch.distributed using env:// rendezvous: environment variable RANK "
            "expected, but not set",
            [],
            "distributed-env-missing",
            "RANK",
        ),
        (
            "cv2.error: OpenCV(4.8.0) color.cpp:182: error: (-215:Assertion failed) !_src.empty() in function "
            "'cvtColor'",
            [],
            "file-not-found",
            "imread",
        ),
        ("RuntimeError: all tensors must be on devices[0]", [], "device-mismatch", ""),
        (
            "ValueError: Some specified arguments are not used by the PdArgumentParser: ['--a']",
            [],
            "bad-arguments",
            "--a",
        ),
        (
            "ValueError: Some specified arguments are not used by the HfArgumentParser: ['--local-rank=0']",
            [],
            "local-rank-argument",
            "",
        ),
        (
            "DistStoreError: wait timeout after 900000ms, keys: /none/torchelastic/role_info/0",
            [],
            "rendezvous-failed",
            "",
        ),
        (
            "OSError: (External) CUDA error(700), an illegal memory access was encountered.",
            [],
            "cuda-illegal-access",
            "",
        ),
        ("AssertionError: Given dir models/best.pdparams not exist.", [], "file-not-found", ""),
        ("RuntimeError: Input and parameter tensors are not the same dtype, found Half", [], "dtype-mismatch", ""),
        (
            "RuntimeError: (PreconditionNotMet) A serious error has occurred here. Please set "
            "find_unused_parameters=True",
            [],
            "ddp-unused-parameters",
            "",
        ),
        ("ImportError: /env/_C.so: undefined symbol: _ZN2at; please install it again", [], "binary-mismatch", "_C.so"),
        ("socket.timeout: timed out", [], "uncaught-exception", "socket.timeout"),
        ("mylib.BadConfig: lr is missing", [], "uncaught-exception", "lr is missing"),
    ],
)
def test_spellings_and_context(error: str, frames: list, cause: str, fact: str) -> None:
    found = root(traceback(error, MAIN, STEP, *frames))
    assert (found.rule, fact in str(found.message)) == (cause, True), str(found.message)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("Killed", "host-oom"),
        ("train.py: error: unrecognized arguments: python --local-rank=0", "bad-arguments"),
        ("已杀死", "host-oom"),
        (" 41%|████      | 41/100 [00:10<00:15,  3.90it/s]Killed", "host-oom"),
        ("run.sh：行 4: 812 段错误               （核心已转储） python train.py", "segmentation-fault"),
        (
            "/var/spool/slurmd/job7/slurm_script: line 9: 812 Bus error (core dumped) python a.py",
            "shared-memory-exhausted",
        ),
        ("Illegal instruction (core dumped)", "binary-mismatch"),
        ("srun: error: gpu03: task 0: Out Of Memory", "host-oom"),
        ("[Mon Mar  3 10:00:00 2025] Out of memory: Killed process 812 (python) total-vm:9kB", "host-oom"),
        ("slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2025-03-01T02:42:53 DUE TO PREEMPTION ***", "job-cancelled"),
        (
            "slurmstepd: error: *** STEP 7.0 ON n1 CANCELLED AT 2025-03-01T02:42:53 DUE TO TIME LIMIT ***",
            "job-time-limit",
        ),
        ("=>> PBS: job killed: walltime 3620 exceeded limit 3600", "job-time-limit"),
        ("TERM_MEMLIMIT: job killed after reaching LSF memory usage limit.", "host-oom"),
        (
            "[2025-03-01 10:00:00,000] [ERROR] [launch.py:321:sigkill_handler] ['python'] exits with return code = -9",
            "host-oom",
        ),
        (
            "mpirun noticed that process rank 1 with PID 0 on node n1 exited on signal 11 (Segmentation fault).",
            "segmentation-fault",
        ),
        ("FatalError: `Segmentation fault` is detected by the operating system.", "segmentation-fault"),
        (
            "terminate called after throwing an instance of 'std::bad_alloc'\n  what():  std::bad_alloc\n"
            "Aborted (core dumped)",
            "host-oom",
        ),
        (
            "F0301 10:00:00.000000   812 gpu_info.cc:90] Check failed: CUDA driver version is insufficient",
            "cuda-driver-mismatch",
        ),
        ("/usr/bin/python3: can't open file 'trian.py': [Errno 2] No such file or directory", "file-not-found"),
        ("run.sh: line 3: torchrun: command not found", "module-missing"),
        (
            "2025-03-01 10:00:00,000 - train - ERROR - Training failed: CUDA out of memory. Tried to allocate 1 GiB",
            "cuda-oom",
        ),
        ("Loss is nan, stopping training", "loss-nan"),
    ],
)
def test_failures_without_a_traceback(line: str, cause: str) -> None:
    assert root(f"Epoch 1 step 1 loss: 0.9\n{line}\n").rule == cause


def test_kernel_assertion_explains_the_library_error_after_it() -> None:
    kernel = (
        "Loss.cu:250: nll_loss_forward: block: [0,0,0], thread: [3,0,0] Assertion `t >= 0 && t < n_classes` failed.\n"
    )
    found = root(kernel * 32 + traceback("RuntimeError: CUDA error: CUBLAS_STATUS_NOT_INITIALIZED"))
    assert (found.rule, frame_of(found)) == ("cuda-device-assert", ("engine.py", 41))
    assert "label" in str(found.message)


def test_paddles_summary_holds_the_error() -> None:
    tail = (
        "paddle.fluid.core_avx.EnforceNotMet: \n\n----------\nC++ Call Stacks (More useful to developers):\n"
        "----------\n"
        "0   paddle::platform::EnforceNotMet::EnforceNotMet(std::string const&)\n\n----------\nError Message Summary:\n"
        "----------\nResourceExhaustedError: \n\nOut of memory error on GPU 0. Cannot allocate 1.5GB memory on GPU 0, "
        "available memory is only 20MB."
    )
    found = root(traceback(tail))
    assert (found.rule, frame_of(found), "1.5GB" in str(found.message)) == ("cuda-oom", ("engine.py", 41), True)


def test_paddlerec_on_several_nodes_says_both_and_denies_the_success() -> None:
    log = (
        "PADDLEREC_CLUSTER_TYPE: K8S\n" + traceback(UNPACK, MAIN, READER) + "num_nodes: 3\n[INFO] trainer successed.\n"
    )
    found, claim = check(log)
    assert found.rule == "paddlerec-k8s-multinode"
    assert "data path" in str(found.message) and "3 nodes" in str(found.message)
    assert covered(claim, log) == "trainer successed" and "not true" in str(claim.message)
    assert root(log.replace("num_nodes: 3", "num_nodes: 1")).rule == "file-not-found"


def test_module_prefix_comes_first_in_the_advice() -> None:
    error = 'RuntimeError: Error(s) in loading state_dict for N:\n\tUnexpected key(s) in state_dict: "module.a".'
    assert 'removeprefix("module.")' in str(root(traceback(error)).log.advice.steps[0])


def test_a_shape_mismatch_is_found_behind_a_very_long_list_of_keys() -> None:
    keys = ", ".join(f'"layers.{n}.weight"' for n in range(5000))
    error = "RuntimeError: Error(s) in loading state_dict for N:\n"
    error += f"\tMissing key(s) in state_dict: {keys}.\n\tsize mismatch for fc: a"
    assert root(traceback(error)).rule == "state-dict-shape-mismatch"


@pytest.mark.parametrize(
    ("error", "path"),
    [
        (
            "FileNotFoundError: [Errno 2] Unable to open file (unable to open file: name = 'x.h5', errno = 2, "
            "error message = 'No such file or directory', flags = 0, o_flags = 0)",
            "x.h5",
        ),
        ("FileNotFoundError: Unable to open file (file signature not found)", None),
        ("FileNotFoundError: Cannot open file for reading, giving up", None),
        ("RuntimeError: (NotFound) Cannot open file out/gpus_0,1/m.pdmodel, please confirm", "out/gpus_0,1/m.pdmodel"),
        ("FileNotFoundError: The file path does not exist", None),
        ("FileNotFoundError: File b'my data.csv' does not exist", "my data.csv"),
        ('FileNotFoundError: file "cfg" does not exist', "cfg"),
        ("AssertionError: Given dir ./best.pdparams not exist.", "./best.pdparams"),
        ("FileNotFoundError: No such file or directory: /w/model.safetensors", "/w/model.safetensors"),
        ("FileNotFoundError: [Errno 2] No such file or directory: 'nvcc'", "nvcc"),
        ("FileNotFoundError: [Errno 2] No such file or directory: '~/a.txt'", "~/a.txt"),
    ],
)
def test_only_a_path_is_named_as_the_missing_file(error: str, path: str | None) -> None:
    assert str(root(traceback(error)).message) == "A file or folder does not exist." + (
        f" It is {path}." if path else ""
    )


@pytest.mark.parametrize(
    ("call", "quoted"),
    [
        ("torch.load(paths[0, 1], map_location='cpu')", "the file in `paths[0, 1]`"),
        ("torch.load(join(root, str(n)))", "comes from `torch.load(join(root, str(n)))`"),
        ("torch.load(map_location='cpu', f=path)", "comes from `torch.load(map_location='cpu', f=path)`"),
    ],
)
def test_a_part_of_an_argument_is_not_named_as_the_checkpoint(call: str, quoted: str) -> None:
    assert quoted in str(root(traceback("EOFError: Ran out of input", MAIN, (*RESUME[:3], call), LOAD)).message)


def test_only_torchruns_own_report_links_to_its_page() -> None:
    logs = traceback("KeyError: 'lr'"), "srun: error: node1: task 0: Exited with exit code 1\n", torchrun()
    assert ["elastic" in " ".join(root(log).log.advice.links) for log in logs] == [False, False, True]
