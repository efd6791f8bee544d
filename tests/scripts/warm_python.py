"""Runs programs in forks of one interpreter that has already imported a framework, which takes seconds.

As a script it is that interpreter: it reads one request a line, and answers with the exit status.
"""

import contextlib
import importlib
import json
import os
import runpy
import signal
import subprocess
import sys
import traceback
from pathlib import Path

TIMEOUT_SECONDS = 180
OUTPUT = "output.txt"


class WarmPython:
    def __init__(self, *modules):
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-B", __file__, *modules],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""},
        )

    def run(self, folder, argv, verify=""):
        """The exit status and the output. `verify` runs afterwards, with the program's variables."""
        print(json.dumps([str(folder), argv, verify]), file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        assert answer, "the framework could not be imported"
        return int(answer), (folder / OUTPUT).read_text(errors="replace")

    def close(self):
        self._process.communicate()


def run_here(folder, argv, verify):
    os.setsid()
    os.chdir(folder)
    output = os.open(OUTPUT, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(output, 1)
    os.dup2(output, 2)
    signal.alarm(TIMEOUT_SECONDS)
    sys.argv = argv
    sys.path.insert(0, folder)
    try:
        variables = runpy.run_path(str(Path(folder, argv[0])), run_name="__main__")
        exec(verify, variables)
    except SystemExit as stop:
        return int(bool(stop.code))
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


def serve():
    for module in sys.argv[1:]:
        importlib.import_module(module)
    for request in sys.stdin:
        child = os.fork()
        if not child:
            status = run_here(*json.loads(request))
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(status)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child, signal.SIGKILL)  # workers that the program left behind
        print(status, flush=True)


if __name__ == "__main__":
    serve()
