"""The advice follows the evidence in the log: what it supports comes first, and what it rules out is left out."""

import re

import pytest

from tests.logs.support import MAIN, OOM, SITE, STEP, WATCHDOG, covered, frame_of, root, roots, traceback
from trainlint.findings import LackedName
from trainlint.logs.causes import CAUSES
from trainlint.logs.causes.model import Cause

ADAM = (SITE + "torch/optim/adam.py", 90, "_init_group", "state = torch.zeros_like(p)")
LOADING = (SITE + "transformers/modeling_utils.py", 90, "from_pretrained", "load()")
VALIDATE = ("/proj/engine.py", 70, "validate", "out = model(x)")
BCE = (SITE + "torch/nn/functional.py", 90, "binary_cross_entropy_with_logits", "return torch.bce(x, y)")
PEFT = (SITE + "peft/peft_model.py", 30, "<module>", "from transformers import Cache")
TRL = (SITE + "trl/trainer/dpo_trainer.py", 30, "__init__", "super().__init__(")
REMOTE = ("/h/.cache/huggingface/modules/transformers_modules/m/modeling.py", 30, "forward", "cache.oldest()")
ON_WINDOWS = (r"D:\work\train.py", 9, "<module>", "for batch in loader:")
HELD_BY_OTHERS = (
    "RuntimeError: CUDA out of memory. Tried to allocate 20.00 MiB (GPU 0; 23.70 GiB total capacity; 301.00 MiB "
    "already allocated; 5.56 MiB free; 320.00 MiB reserved in total by PyTorch)"
)
CROSS_ENTROPY = (SITE + "torch/nn/functional.py", 90, "cross_entropy", "return torch.cross_entropy_loss(x, y)")
NOT_LONG = "RuntimeError: expected scalar type Long but found Float"
BUILD = traceback("RuntimeError: Error building extension 'ops'")


def advice_of(log: str) -> str:
    advice = root(log).log.advice
    return "\n".join(map(str, (*advice.causes, *advice.steps)))


@pytest.mark.parametrize(
    ("log", "first_step", "left_out"),
    [
        (traceback(OOM), "Lower the batch size", "already 1"),
        ("Namespace(batch_size=1, lr=0.1)\n" + traceback(OOM), "Shorten the sequences", "Lower the batch"),
        ("Namespace(batch_size=11, lr=0.1)\n" + traceback(OOM), "Lower the batch size", "already 1"),
        (traceback(OOM, MAIN, ADAM), "ZeRO", "Lower the batch"),
        (traceback(OOM, MAIN, LOADING), "half precision", "Lower the batch"),
        (traceback(OOM, MAIN, VALIDATE), "no_grad", "already 1"),
        (traceback(HELD_BY_OTHERS), "nvidia-smi", "Lower the batch"),
        (
            traceback("RuntimeError: result type Float can't be cast to the desired output type Long", MAIN, BCE),
            "target.float()",
            ".long()",
        ),
        (traceback(NOT_LONG, MAIN, CROSS_ENTROPY), "labels.long()", ".float()"),
        (
            traceback("RuntimeError: DataLoader worker (pid(s) 7) exited unexpectedly", ON_WINDOWS),
            "num_workers=0",
            "dmesg",
        ),
        (traceback("OSError: [WinError 1455] The paging file is too small", ON_WINDOWS), "num_workers", "--mem"),
        ("Map:  9%| | 9/100 [09:00<91:00, 1.0 examples/s]\n" + WATCHDOG, "ddp_timeout", "same steps"),
        (WATCHDOG, "every rank's log", "preparing the dataset"),
        (
            traceback(
                f"ImportError: cannot import name 'Cache' from 'transformers' ({SITE}transformers/__init__.py)",
                MAIN,
                PEFT,
            ),
            "pip install -U peft transformers",
            "mistyped",
        ),
        (
            traceback("AttributeError: 'DynamicCache' object has no attribute 'oldest'", MAIN, REMOTE),
            "transformers_version",
            "pdb",
        ),
        (
            traceback(
                "ImportError: numpy>=1.17,<2.0 is required for a normal functioning of this module, but found "
                "numpy==2.1.0."
            ),
            'pip install "numpy>=1.17,<2.0"',
            "which python",
        ),
        (traceback("ModuleNotFoundError: No module named 'timm.blocks'"), "version of timm", "which python"),
        (traceback("AttributeError: 'DataParallel' object has no attribute 'encode'"), "model.module.encode", "pdb"),
        ("ops.cpp:3:10: fatal error: Python.h: No such file or directory\n" + BUILD, "python3-dev", "nvcc"),
        ("step 1 loss 2.0\nProcess finished with exit code -1073741819 (0xC0000005)\n", "access violation", "pdb"),
    ],
    ids=range(20),
)
def test_the_evidence_chooses_the_advice(log: str, first_step: str, left_out: str) -> None:
    assert first_step in str(root(log).log.advice.steps[0])
    assert left_out not in advice_of(log)


def test_the_hint_of_a_long_error_is_shown_whole() -> None:
    hint = "Please call `prepare()` first, " + "and then wait, " * 30 + "or pass lazy=True."
    assert hint in advice_of(traceback("ValueError: The engine " + "is really not ready. " * 20 + hint))


def test_a_request_in_the_output_after_an_error_is_not_its_hint() -> None:
    assert "itself says" not in advice_of(traceback("ValueError: no") + "wandb: Run `wandb sync` to upload.\n")


def test_a_failed_build_has_its_root_on_the_compilers_error() -> None:
    log = "ops.cu(12): error: identifier is undefined\nninja: build stopped: subcommand failed.\n" + BUILD
    found = root(log)
    assert (found.rule, covered(found, log)) == ("extension-build-failed", "error: identifier is undefined")
    assert frame_of(found) == ("engine.py", 41)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("'accelerate' is not recognized as an internal or external command,", "module-missing"),
        ("zsh: killed     python train.py", "host-oom"),
        ("MPSNDArray.mm:88: failed assertion `buffer is not large enough'", "mps-unsupported"),
        ("EZ9999  Kernel task happen error.[FUNC:PreCheckTaskErr][FILE:task.cc][LINE:10]", "ascend-error"),
        (
            "(raylet) A worker died or was killed while executing a task by an unexpected system error.",
            "ray-worker-died",
        ),
        ("Process finished with exit code -1073741795", "binary-mismatch"),
        (
            "torch.distributed.checkpoint.api.CheckpointException: ranks: 0, 1",
            "uncaught-exception",
        ),
    ],
)
def test_last_lines_of_other_platforms(line: str, cause: str) -> None:
    assert root(f"Epoch 1 step 1 loss: 0.9\n{line}\n").rule == cause


def test_a_warning_of_the_npu_that_training_survives_is_no_root() -> None:
    assert not roots(
        "EZ9999  retry.[FUNC:Run][FILE:a.cc][LINE:1]\nEpoch 1 step 1 loss: 0.9\nEpoch 1 step 2 loss: 0.8\n"
    )


def test_a_traceback_that_is_cut_off_does_not_hide_a_known_error() -> None:
    caught = traceback("OSError: [Errno 28] No space left on device", ("/proj/io.py", 3, "save", "f.write(x)"))
    assert (
        root(caught + 'Traceback (most recent call last):\n  File "/proj/train.py", line 9, in <module>\n').rule
        == "disk-full"
    )


def test_frames_that_are_markdown_links_are_read() -> None:
    log = (
        "KeyError          Traceback (most recent call last)\n"
        "File [/proj/net.py:7](file:///proj/net.py:7), in Net.forward(self, x)\n"
        "----> [7](file:///proj/net.py:7) return x['a']\n\nKeyError: 'a'\n"
    )
    assert frame_of(root(log)) == ("net.py", 7)


@pytest.mark.parametrize(
    ("error", "frame", "lacked"),
    [
        ("TypeError: Trainer.__init__() got an unexpected keyword argument 'a'", TRL, ("Trainer", "a", True, "trl")),
        (
            "TypeError: __init__() got an unexpected keyword argument 'a'",
            (*MAIN[:3], "t = pl.Trainer(a=1)"),
            ("Trainer", "a", True, ""),
        ),
        ("ModuleNotFoundError: No module named 'torch._six'", MAIN, ("torch", "_six", False, "")),
    ],
)
def test_the_name_that_is_lacked(error: str, frame: tuple, lacked: tuple) -> None:
    assert root(traceback(error, MAIN, frame)).log.lacked == LackedName(*lacked)


def test_a_forward_pass_inside_the_optimizers_step_is_not_blamed_on_the_optimizer() -> None:
    assert "Lower the batch size" in advice_of(traceback(OOM, MAIN, ADAM, STEP))


def test_paddles_executor_is_no_sign_of_windows() -> None:
    run = ("/proj/train.py", 9, "step", "self.exe.run(program)")
    assert "Windows" not in advice_of(traceback("RuntimeError: DataLoader worker (pid 7) exited unexpectedly", run))


def test_a_compilers_error_that_quotes_a_known_cause_has_that_cause() -> None:
    assert root(traceback(f"torch._dynamo.exc.BackendCompilerFailed: backend raised {OOM}")).rule == "cuda-oom"


def test_an_unknown_helper_command_on_windows_is_no_root() -> None:
    assert not roots("Epoch 1 step 1 loss: 0.9\n'clear' is not recognized as an internal or external command,\n")


SAMPLE = ("/proj/data.py", 30, "__getitem__", "box = rows[4]")
REPLICA = (SITE + "torch/nn/parallel/data_parallel.py", 90, "forward", "outputs = self.parallel_apply(replicas)")
SHARDED = (SITE + "torch/distributed/fsdp/fully_sharded_data_parallel.py", 90, "forward", "output = self.module(x)")
CONCATENATION = "RuntimeError: Sizes of tensors must match except in dimension 1. Expected size 12 but got size {} for"
NO_FILE = "FileNotFoundError: [Errno 2] No such file or directory: 'out/last.pt'"
IN_PLACE = "RuntimeError: one of the variables has been modified by an inplace operation: [torch.FloatTensor [8, 3]]{}"


@pytest.mark.parametrize(
    ("error", "frame", "first_step", "left_out"),
    [
        ("IndexError: list index out of range", SAMPLE, "example data", "DataParallel"),
        ("IndexError: list index out of range", REPLICA, "one GPU", "example data"),
        ("IndexError: list index out of range", SHARDED, "Print the index", "DataParallel"),
        ("ValueError: 'lorry' is not in list", SAMPLE, "number of classes", "token"),
        ("ValueError: 50256 is not in list", SAMPLE, "maximum length", "classes"),
        ("KeyError: 'gamma'", (*MAIN[:3], "g = hyp['gamma']"), "configuration file", "vocabulary"),
        ("KeyError: 'lorry'", (*MAIN[:3], "y = class_to_idx[name]"), "to that list", "configuration file"),
        ("ValueError: too many values to unpack", (*MAIN[:3], "a, b = model(x)"), "what `model` returns", "separator"),
        (CONCATENATION.format(0), STEP, "no labels", "multiple of 32"),
        (CONCATENATION.format(11), STEP, "multiple of 32", "no labels"),
        (IN_PLACE.format(" is at version 2"), STEP, "optimizer.step()", "activation"),
        (IN_PLACE.format(", which is output 0 of ReluBackward0"), STEP, "inplace=False", "torch 1.4"),
        ("TypeError: mel() takes 0 positional arguments but 5 were given", STEP, "librosa", "`self`"),
        ("AttributeError: 'float' object has no attribute 'item'", STEP, "adds to it", "__init__"),
        ("RuntimeError: Not compiled with GPU support", STEP, "CUDA_HOME", "--gres"),
        ("RuntimeError: cuda runtime error (30) : unknown error", STEP, "Restart", "batch size"),
        ("RuntimeError: cuda runtime error (100)", STEP, "nvidia-smi", "batch size"),
        ("RuntimeError: CUDA error: operation not supported", STEP, "this GPU", "batch size"),
        ("RuntimeError: cuDNN error: CUDNN_STATUS_INTERNAL_ERROR", STEP, "batch size", "Restart"),
        (NO_FILE, (SITE + "torch/serialization.py", 9, "save", "with _open(f) as file:"), "folder out", "download"),
        (NO_FILE, (SITE + "torch/serialization.py", 9, "load", "with _open(f) as file:"), "Download these", "Create"),
        ("IndexError: too many indices for tensor of dimension 0", STEP, "[0]", "has labels"),
        ("IndexError: too many indices for tensor of dimension 1", STEP, "has labels", "[0]"),
        ("IndexError: index 1 is out of bounds for dimension 0 with size 1", STEP, "drop_last", "one too large"),
        (
            "ImportError: cannot import name 'Net' from 'nets' (/proj/nets/__init__.py)",
            STEP,
            "real error",
            "a library's",
        ),
        ("RuntimeError: It broke. Please file a bug report!", STEP, "newest version", "bug report"),
        ("TypeError: MPS BFloat16 is only supported on MacOS 14 or newer", STEP, "macOS 14", "Ampere"),
    ],
    ids=range(27),
)
def test_the_frames_and_the_numbers_tell_the_data_from_the_code(error, frame, first_step, left_out) -> None:
    log = traceback(error, MAIN, frame)
    assert first_step in str(root(log).log.advice.steps[0])
    assert left_out not in advice_of(log)


LOSS = ("/proj/utils/loss.py", 30, "build_targets", "a = anchors[i]")
PADDLE_LAYER = (SITE + "paddle/nn/layer/layers.py", 90, "__getattr__", "return object.__getattribute__(self, name)")
CONFIG = (SITE + "mmcv/utils/config.py", 40, "__getattr__", "raise error")


@pytest.mark.parametrize(
    ("error", "frame", "first_step", "left_out"),
    [
        ("RuntimeError: it broke", TRL, "pip install -U trl", "example data"),
        ("RuntimeError: it broke", ADAM, "newest version", "pip install"),
        ("ValueError: the mode must be one of a, b", TRL, "the error names", "example data"),
        ("AssertionError: the dataset has a wrong layout", STEP, "example data", "the error names"),
        ("RuntimeError: It broke. Call it later, or pass lazy=True. Please wait.", TRL, "Please wait", "example data"),
        ("IndexError: list index out of range", LOSS, "number of classes", "separator"),
        ("IndexError: list index out of range", (*SAMPLE[:3], "label = parts[1]"), "separator", "more classes"),
        ("RuntimeError: unscale_() has already been called", TRL, "pip install -U transformers", "in that order"),
        ("RuntimeError: unscale_() has already been called", STEP, "in that order", "Trainer"),
        ("AssertionError", (*MAIN[:3], "assert os.path.isfile(name)"), "Print the path", "values in that check"),
        ("AttributeError: 'DataParallel' object has no attribute 'f'", PADDLE_LAYER, "_layers.f", "model.module"),
        ("AttributeError: 'ConfigDict' object has no attribute 'lr'", CONFIG, "that key", "-U mmcv"),
        (f"ImportError: cannot import name 'f' from 'utils' ({SITE}utils/__init__.py)", STEP, "Uninstall", "pdb"),
        ("RuntimeError: arguments are located on different GPUs", STEP, "one GPU", "pdb"),
    ],
    ids=range(14),
)
def test_where_an_error_was_raised_is_evidence(error, frame, first_step, left_out) -> None:
    log = traceback(error, MAIN, frame)
    assert first_step in str(root(log).log.advice.steps[0])
    assert left_out not in advice_of(log)


def test_an_explanation_that_is_not_proved_is_followed_by_the_general_advice_only() -> None:
    advice = advice_of(traceback("AttributeError: 'float' object has no attribute 'data'"))
    assert "newest version" in advice
    assert "If the class is yours" not in advice


@pytest.mark.parametrize(
    "error",
    ["RuntimeError: Unknown error -1", "KeyError: 'lr'", NO_FILE, "TypeError: forward() takes 2 positional arguments"],
)
@pytest.mark.parametrize("colon", [":", "："])
def test_an_error_pasted_without_the_space_after_its_colon_is_read_alike(error: str, colon: str) -> None:
    pasted = error.replace(": ", colon, 1)
    assert advice_of(pasted + "\n") == advice_of(error + "\n")
    assert advice_of(traceback(pasted)) == advice_of(traceback(error))


def test_a_metric_or_a_count_is_no_error() -> None:
    assert not roots("step 1 MeanSquaredError:0.5\nstep 2 ValueError:count=0\n")


def test_a_relative_import_is_blamed_only_in_the_script_that_was_started() -> None:
    error, importer = "ImportError: cannot import name 'ops'", ("/proj/pkg/a.py", 3, "<module>", "from . import ops")
    assert "python -m package" in advice_of(traceback(error, importer))
    assert "python -m package" not in advice_of(traceback(error, MAIN, importer))


@pytest.mark.parametrize("cause", [cause for cause in CAUSES if len(cause.causes) > 1], ids=lambda cause: cause.name)
def test_causes_that_compete_without_evidence_are_worded_as_possibilities(cause: Cause) -> None:
    if cause.name != "paddlerec-k8s-multinode":  # its sign needs the evidence for both
        assert [text for text in cause.causes if not re.search(r"\b(?:may|can)\b", text)] == []


LINEAR = (SITE + "torch/nn/modules/linear.py", 90, "forward", "return F.linear(input, self.weight)")
LIGHTNING = (SITE + "lightning/pytorch/strategies/strategy.py", 90, "training_step", "return module.training_step(a)")
ZERO_3 = (SITE + "deepspeed/runtime/zero/stage3.py", 90, "backward", "loss.backward()")
PADDLE_OOM = "MemoryError: (ResourceExhausted) Out of memory error on GPU 0. Cannot allocate 2.0GB memory on GPU 0."
OFF_CPU = (
    "ValueError: device_ids and output_device arguments only work with GPU modules, but got module parameters "
    "{device(type='cpu')}."
)


@pytest.mark.parametrize(
    ("log", "first_step", "left_out"),
    [
        (traceback(NOT_LONG, MAIN, LINEAR), "x.float()", ".long()"),
        (traceback("AttributeError: 'NoneType' object has no attribute '_parameters'"), "is None", "super()"),
        (traceback("TypeError: training_step() takes 2 positional arguments", MAIN, LIGHTNING), "call", "transformers"),
        (traceback("TypeError: 'tuple' object cannot be interpreted as an integer"), "newest version", "A float"),
        (traceback("AttributeError: 'int' object has no attribute 'type'"), "convert it", "mmcv"),
        (traceback(OFF_CPU), "model.to(", "device_map"),
        (traceback("AssertionError: Torch not compiled with CUDA enabled"), "CUDA build", "--gres"),
        (traceback("RuntimeError: cannot pin 'torch.cuda.FloatTensor' only dense"), "pin_memory", "x.to(device)"),
        (traceback("RuntimeError: shape '[4]' is invalid for input of size 0", MAIN, ZERO_3), "stage 2", "no labels"),
        (traceback(OOM.replace("2.00", "931.00")), "Print the shapes", "another process"),
        (traceback(PADDLE_OOM, MAIN, (SITE + "paddle/nn/layer/conv.py", 9, "forward", "")), "batch size", "torch"),
        (traceback("OSError: 403 Client Error. You are trying to access a gated repo."), "HF_TOKEN", "HTTPS_PROXY"),
        (traceback("ModuleNotFoundError: No module named 'datasets.coco'"), "git submodule", "is installed, and"),
        (traceback("RuntimeError: cuDNN error: CUDNN_STATUS_NOT_SUPPORTED", ON_WINDOWS), "batch size", "LD_LIBRARY"),
        ("[WARNING] async_io requires the dev libaio .so object\n" + BUILD, "nvcc --version", "libaio"),
        ("c++ -MMD -std=c++17 -c ops.cpp -o ops.o\n" + BUILD, "nvcc --version", "CXX="),
    ],
    ids=range(16),
)
def test_what_the_log_does_not_prove_or_rules_out_is_not_said(log: str, first_step: str, left_out: str) -> None:
    assert first_step in str(root(log).log.advice.steps[0])
    assert left_out not in advice_of(log)


SIDES = "RuntimeError: The size of tensor a ({}) must match the size of tensor b ({}) at non-singleton dimension {}"
UNPICKLING = (SITE + "torch/serialization.py", 90, "find_class", "return super().find_class(module, name)")


@pytest.mark.parametrize(
    ("error", "frame", "first_step", "left_out"),
    [
        (SIDES.format(96, 192, 3), STEP, "scale factor", "multiple of 32"),
        (SIDES.format(45, 44, 2), STEP, "multiple of 32", "scale factor"),
        (SIDES.format(5, 17, 2), STEP, "Print `.shape`", "multiple of 32"),
        (SIDES.format(50, 170, 2), STEP, "Resize((", "multiple of 32"),
        (SIDES.format(4, 3, 0), STEP, "RGB", "x.size(0)"),
        (SIDES.format(16, 9, 0), STEP, "x.size(0)", "RGB"),
        (SIDES.format(90, 60, 1), (*STEP[:3], "x = x + self.pos_embed"), "maximum length", "RGB"),
        ("RuntimeError: expected input[2, 64, 64, 3] to have 3 channels, but got 64", STEP, "permute", "RGB"),
        ("ValueError: empty range for randrange() (0, -7, -7)", STEP, "crop", "class names"),
        ("KeyError: '?'", STEP, "symbols", "Print its keys"),
        ("KeyError: 'optimizer'", STEP, "To resume", "Print its keys"),
        ("ModuleNotFoundError: No module named 'nets'", UNPICKLING, "project that saved it", "which python"),
        ("RuntimeError: cuda runtime error (804) : forward compatibility was attempted", STEP, "Restart", "batch"),
        ("TypeError: 'int' object is not iterable", STEP, "type()", "setting, change"),
        ("RuntimeError: the cost has nan entries", STEP, "isfinite", "absolute"),
        ("RuntimeError: could not find the vocabulary file", STEP, "make it absolute", "isfinite"),
        ("ValueError: this checkpoint has no teacher", STEP, "path of the weights", "isfinite"),
        ("ValueError: points need 3 channels", STEP, "Print the shapes", "saved weights"),
        ("RuntimeError: this option is deprecated", STEP, "Install the version", "saved weights"),
        ("RuntimeError: only Tensors of floating point dtype can require gradients", STEP, "frozen", "class labels"),
        ("RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED", STEP, "wrong index", "accumulate"),
        ("RuntimeError: Couldn't open shared file mapping: <torch_1>", STEP, "paging file", "/dev/shm"),
        ("OSError: [WinError 6] The handle is invalid", STEP, "num_workers=0", "refused a setting"),
        (
            "RuntimeError: it broke",
            ("/p/unsloth_compiled_cache/T.py", 3, "f", "g()"),
            "unsloth_zoo",
            "Set `num_workers",
        ),
        (HELD_BY_OTHERS.replace("5.56 MiB", "9.00 GiB"), STEP, "num_workers", "has the rest"),
    ],
    ids=range(25),
)
def test_the_sizes_and_the_subject_of_an_error_are_evidence(error, frame, first_step, left_out) -> None:
    log = traceback(error, MAIN, frame)
    assert first_step in str(root(log).log.advice.steps[0])
    assert left_out not in advice_of(log)


def test_a_function_that_validates_arguments_is_no_evaluation() -> None:
    checks = (SITE + "transformers/trainer.py", 90, "_validate_args", "raise ValueError(")
    assert "during evaluation" in advice_of(traceback("ValueError: no data", MAIN, VALIDATE))
    assert "during evaluation" not in advice_of(traceback("ValueError: no data", MAIN, checks))
