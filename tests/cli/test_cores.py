import os
import signal
import subprocess
from pathlib import Path

import pytest

from tests.cli.prepared import command
from tests.samples import LOADER, LOADS, failed_run, notebook

# Each process notes itself at its first task, and none goes on until all three have one.
ON_THREE_CORES = """
import time
from trainlint.checking import pool
pool.core_count = lambda: 3
run, parent = pool._run_in_worker, os.getpid()

def watched(index):
    open(f".processes/{{os.getpid()}}", "w").close()
    while len(os.listdir(".processes")) < 3:
        time.sleep(0.01)
    {}
    return run(index)

pool._run_in_worker = watched
"""
UNTIL_STOPPED = "[time.sleep(0.01) for _ in iter(lambda: pool._worker_state[1][0], 1)]"
SPAWNING = """
sys.modules["ctypes"] = None  # as in the extension's Python
from trainlint.checking import pool
pool.core_count, pool._can_fork, pool.SPAWN_COST = lambda: 2, lambda: False, 1
run = pool._run_in_pool

def watched(*arguments):
    run(*arguments)
    open(".processes/finished", "w").close()

pool._run_in_pool = watched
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


@pytest.mark.parametrize("fate", ["pass", "index == 1 and os.kill(os.getpid(), signal.SIGKILL)"])
def test_findings_on_several_cores_are_those_on_one_even_where_processes_die(crowded, fate):
    on_one = check(crowded, "from trainlint.checking import pool; pool.core_count = lambda: 1")
    assert on_one[0].count(b'"rule"') >= 70
    assert check(crowded, ON_THREE_CORES.format(fate)) == on_one
    assert started(crowded)


@pytest.mark.parametrize(
    ("stop", "status"),
    [("os.killpg(0, signal.SIGINT)", 130), ("os.kill(parent, signal.SIGTERM)", 143)],
    ids=["ctrl-c", "sigterm"],
)
def test_a_check_that_is_stopped_leaves_no_process_and_no_traceback(crowded, stop, status):
    assert check(crowded, ON_THREE_CORES.format(f"index == 0 and {stop}; {UNTIL_STOPPED}")) == (
        b"",
        b"",
        status,
    )
    assert not any(Path("/proc", process).exists() for process in started(crowded))


@pytest.mark.parametrize("allowed", [0, 1])
def test_where_too_few_processes_can_be_started_one_does_it_all(crowded, allowed):
    refused = f"""
        forks = [os.fork] * {allowed}
        def fork():
            if not forks:
                raise BlockingIOError
            return forks.pop()()
        os.fork, os.sched_getaffinity = fork, lambda _: range(3)
    """
    assert check(crowded, refused) == check(crowded, "")


def test_spawned_processes_find_the_same_and_import_nothing_of_the_users(crowded):
    crowded.write({f"{name}.py": "open('imported', 'w')\n" for name in ("signal", "threading", "multiprocessing")})
    crowded.write({"a.ipynb": notebook(LOADER), ".gitignore": "out/\n", "trainlint.toml": 'exclude = ["old/"]'})
    assert check(crowded, f"os.environ['PYTHONPATH'] = os.getcwd()\n{SPAWNING}") == check(crowded, "")
    assert os.listdir(crowded.folder / ".processes") == ["finished"]
    assert not (crowded.folder / "imported").exists()


def test_workers_end_when_their_parent_is_killed(crowded):
    """They hold the output pipes, so `check` returns only after they have ended."""
    killing = ON_THREE_CORES.format("index == 0 and os.kill(parent, signal.SIGKILL); time.sleep(600)")
    assert check(crowded, killing)[2] == -signal.SIGKILL
