"""Builds small logs and diagnoses them."""

from collections.abc import Iterator
from pathlib import Path

from trainlint.findings import Finding, Role
from trainlint.logs import LogFile, diagnose

SITE = "/opt/env/lib/python3.10/site-packages/"
OOM = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB."
WATCHDOG = (
    "[rank0]:[E301 10:30:00.000000 ProcessGroupNCCL.cpp:563] [Rank 0] Watchdog caught collective operation timeout: "
    "WorkNCCL(SeqNum=912, OpType=ALLREDUCE, Timeout(ms)=600000) ran for 600027 milliseconds before timing out.\n"
)
MAIN = ("/proj/train.py", 90, "<module>", "main()")
STEP = ("/proj/engine.py", 41, "train_one_epoch", "loss = model(images)")
CALL = (SITE + "torch/nn/modules/module.py", 1511, "_call_impl", "return forward_call(*args, **kwargs)")
THREAD = ("/opt/env/lib/python3.10/threading.py", 1016, "_bootstrap_inner", "self.run()")


def traceback(error: str, *frames: tuple[str, int, str, str]) -> str:
    rows = [
        f'  File "{file}", line {n}, in {name}\n    {code}\n' for file, n, name, code in frames or (MAIN, STEP, CALL)
    ]
    return f"Traceback (most recent call last):\n{''.join(rows)}{error}\n"


def steps(first: int, last: int) -> str:
    return "".join(f"Epoch 1 step {step} loss: {1 / (step + 1):.4f}\n" for step in range(first, last + 1))


def prefixed(prefix: str, text: str) -> str:
    return "".join(f"{prefix}{line}\n" for line in text.splitlines())


def torchrun(code: int = 1, rank: int = 0) -> str:
    frames = (
        ("/opt/env/bin/torchrun", 8, "<module>", "sys.exit(main())"),
        (SITE + "torch/distributed/launcher/api.py", 264, "launch_agent", "raise ChildFailedError("),
    )
    return (
        f"E0301 10:31:00.000000 77 torch/distributed/elastic/multiprocessing/api.py:869] failed (exitcode: {code}) "
        f"local_rank: {rank} (pid: 80) of binary: /opt/env/bin/python\n"
        + traceback("torch.distributed.elastic.multiprocessing.errors.ChildFailedError: ", *frames)
        + "==========\ntrain.py FAILED\n----------\n"
    )


def log_file(log: str | bytes, name: str = "run.log", chunk: int = 1 << 16) -> LogFile:
    data = log.encode() if isinstance(log, str) else log

    def chunks() -> Iterator[bytes]:
        return (data[at : at + chunk] for at in range(0, len(data), chunk))

    return LogFile(Path(name), chunks)


def check(log: str | bytes) -> list[Finding]:
    return diagnose([log_file(log)])


def with_role(role: Role, findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.log and finding.log.role is role]


def roots(log: str | bytes) -> list[Finding]:
    return with_role(Role.ROOT, check(log))


def root(log: str | bytes) -> Finding:
    found = roots(log)
    assert len(found) == 1, (found, log)
    return found[0]


def frame_of(finding: Finding) -> tuple[str, int] | None:
    frame = finding.log.frame
    return frame and (frame.file.replace("\\", "/").rpartition("/")[2], frame.line)


def covered(finding: Finding, text: str) -> str:
    line, column, end_line, end_column = finding.span
    rows = text.split("\n")[line - 1 : end_line]
    assert len(rows) == end_line - line + 1 and 1 <= column <= len(rows[0]) and end_column <= len(rows[-1]) + 1
    rows[-1] = rows[-1][: end_column - 1]
    rows[0] = rows[0][column - 1 :]
    return "\n".join(rows)
