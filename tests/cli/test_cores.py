import os
import signal
import subprocess
from pathlib import Path

import pytest

from tests.cli.prepared import command
from tests.samples import LOADER, LOADS, failed_run

# Each process notes itself at its first task, and none goes on until all three have one.
ON_THREE_CORES = """
import time
from trainlint.link import cores
cores.core_count = lambda: 3
share_out, parent = cores.share_out, os.getpid()

def watched(count, work, *others):
    def task(number):
        open(f".processes/{{os.getpid()}}", "w").close()
        while len(os.listdir(".processes")) < 3:
            time.sleep(0.01)
        {}
        return work(number)
    return share_out(count, task, *others)

cores.share_out = watched
"""


@pytest.fixture(params=["scripts", "logs"])
def crowded(shell, request):
    (shell.folder / ".processes").mkdir()
    if request.param == "scripts":
        shell.write({f"训练{number}.py": "\n" * number + LOADER + LOADS for number in range(40)})
    else:
        shell.write({f"训练{number}.log": failed_run() * (1 + number % 3) for number in range(70)})
        shell.write({"bad.log.gz": b"\x1f\x8b" + bytes(range(99))})
    return shell


def check(shell, preparation):
    with subprocess.Popen(
        command(preparation, "check", "--format=json"),
        cwd=shell.folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
    ) as process:
        return *process.communicate(timeout=120), process.returncode


def started(shell):
    processes = os.listdir(shell.folder / ".processes")
    assert len(processes) == 3
    return processes


@pytest.mark.parametrize("fate", ["pass", "os.getpid() == parent or os.kill(os.getpid(), signal.SIGKILL)"])
def test_findings_on_several_cores_are_those_on_one_even_where_processes_die(crowded, fate):
    on_one = check(crowded, "from trainlint.link import cores; cores.core_count = lambda: 1")
    assert on_one[0].count(b'"rule"') >= 70
    assert check(crowded, ON_THREE_CORES.format(fate)) == on_one
    assert started(crowded)


@pytest.mark.parametrize(
    ("stop", "status"),
    [("os.killpg(0, signal.SIGINT)", 130), ("os.kill(parent, signal.SIGTERM)", 143)],
    ids=["ctrl-c", "sigterm"],
)
def test_a_check_that_is_stopped_leaves_no_process_and_no_traceback(crowded, stop, status):
    assert check(crowded, ON_THREE_CORES.format(f"os.getpid() == parent and {stop}; time.sleep(600)")) == (
        b"",
        b"",
        status,
    )
    assert not any(Path("/proc", process).exists() for process in started(crowded))


def test_where_no_process_can_be_started_one_does_it_all(crowded):
    refused = "def fork(): raise BlockingIOError\nos.fork = fork\nos.sched_getaffinity = lambda _: range(3)"
    assert check(crowded, refused) == check(crowded, "")
