"""A pasted message without a traceback or a class is an error. The few lines of a healthy run are not."""

import pytest

from tests.logs.support import check, covered, log_file, root, roots, steps
from trainlint.logs import diagnose


@pytest.mark.parametrize(
    ("text", "cause", "step"),
    [
        ("'BirdHead is not in the birds::model registry.", "uncaught-exception", "spelling"),
        ("Expected more than 1 value per channel when training", "batchnorm-single-sample", "drop_last"),
        ("$ python fit.py\nCould not read the annotation file\nSee the guide.", "uncaught-exception", "absolute"),
        ("No module named 'einops'\nPlease install it.", "module-missing", "install einops"),
        ("ValueError the crop must be even", "uncaught-exception", "setting"),
        ("MemoryError", "host-oom", "num_workers"),
        ("[ERROR] The weights belong to another head", "uncaught-exception", "newest version"),
        ("无法读取标注", "uncaught-exception", "example data"),
        ("Error: /src/pick_kernel.cu:9\nAssertion `label[i] < depth` failed.", "cuda-device-assert", "classes"),
    ],
)
def test_a_pasted_message_is_a_root(text: str, cause: str, step: str) -> None:
    found = root(text + "\n")
    assert (found.rule, found.log.count) == (cause, 1)
    assert covered(found, text) in text.split("\n") or text.startswith("[")
    assert step in str(found.log.advice.steps[0])


@pytest.mark.parametrize(
    "text",
    [
        "Loading the data\nBuilding the model",
        "Could not find a checkpoint, starting from scratch",
        "Could not find a checkpoint\nUsing random weights",
        "size mismatch for head.weight, skipping it",
        "[INFO] The cache does not exist",
        "io.py:13: UserWarning: Failed to load an extension\n  warn(",
        "/env/loader.py:42: The loader does not have many workers.",
        "Some weights were left out.\n- This is not a problem for a new head.",
        "rm: cannot remove 'out': No such file or directory",
        "2025-03-01 10:30:00.000001: E xla/cuda_fft.cc:60] Unable to register a factory",
        "MeanSquaredError: 0.25\ntest error: 0.1\n0 failed",
        "找不到检查点，将从头训练",
        "Cannot pin memory\n" + steps(1, 2),
        "Cannot pin memory\n" + "Reading a shard\n" * 6,
    ],
)
def test_the_start_of_a_healthy_run_is_no_error(text: str) -> None:
    assert not check(text + "\n")


def test_a_remark_on_standard_error_beside_the_jobs_output_is_no_error() -> None:
    assert not diagnose([log_file("Cannot pin memory\n", "job.err"), log_file(steps(1, 9), "job.out")])


def test_an_exception_that_a_hook_logs_in_its_own_format_ends_a_run() -> None:
    line = "[ERROR] Uncaught exception: <class 'birds.Refusal'> --> the flock has no leader\n"
    assert "no leader" in str(root(steps(1, 9) + line).message)
    assert not roots(line + steps(1, 9))
