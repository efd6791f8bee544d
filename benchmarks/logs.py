"""Times the log analyser beside a peer on the same input, and measures its memory.

    python benchmarks/logs.py [--megabytes 500] [--text SAMPLE.log]

Times are CPU seconds without start-up, so that other work on the machine matters little.
"""

import argparse
import random
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from trainlint.findings import Role
from trainlint.logs import LogFile, diagnose

WORDS = "Traceback|Error|Exception|Killed|CANCELLED|Segmentation|Watchdog|nan"
FRAMES = "".join(f'  File "/proj/layer{n}.py", line {n + 1}, in forward\n    x = self.block(x)\n' for n in range(20))
TRACEBACK = f"Traceback (most recent call last):\n{FRAMES}RuntimeError: CUDA out of memory.\n"


def progress() -> bytes:
    numbers = random.Random(0)
    return "".join(
        f"2025-03-01 10:{n // 60 % 60:02}:{n % 60:02} INFO Epoch: [3] [{n}/9000] lr: {numbers.random():.6f} "
        f"loss: {numbers.random():.4f} class_error: {numbers.random():.2f} time: {numbers.random():.4f}\n"
        for n in range(9000)
    ).encode()


def write(path: Path, unit: bytes, megabytes: int) -> None:
    with path.open("wb") as file:
        while file.tell() < megabytes * 1_000_000:
            file.write(unit)
        file.write(TRACEBACK.encode())


def analyse(path: Path) -> None:
    def chunks() -> Iterator[bytes]:
        with path.open("rb") as file:
            yield from iter(lambda: file.read(1 << 20), b"")

    roots = [found.rule for found in diagnose([LogFile(path, chunks)]) if found.log and found.log.role is Role.ROOT]
    if roots != ["cuda-oom"]:
        raise SystemExit(f"expected one root, cuda-oom, and found {roots}")


def grep(path: Path) -> None:
    subprocess.run(["grep", "-cE", WORDS, path], stdout=subprocess.PIPE, check=True)


def loop(path: Path) -> None:
    with path.open(encoding="utf-8") as file:
        for _ in file:
            pass


def seconds(work: Callable[[Path], None], path: Path) -> float:
    def clock() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    start = clock()
    work(path)
    return clock() - start


def report(name: str, path: Path, peer: Callable[[Path], None]) -> None:
    ours, theirs = seconds(analyse, path), seconds(peer, path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(f"{name:24} {ours:7.3f} s  {ours / theirs:6.1f} x {peer.__name__}  peak so far {peak} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--text", type=Path, help="the log of a healthy run, repeated in place of made-up steps")
    arguments = parser.parse_args()
    unit = arguments.text.read_bytes() if arguments.text else progress()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.log")
        write(path, unit, 1)
        analyse(path)  # compiles the patterns
        for megabytes in (arguments.megabytes // 10, arguments.megabytes):
            write(path, unit, megabytes)
            report(f"{megabytes} MB", path, grep)
        for megabytes in (2, 20):
            write(path, unit.replace(b"\n", b"\r"), megabytes)
            report(f"one line of {megabytes} MB", path, grep)
        for ranks in (102, 1024):
            path.write_text("".join(f"[rank{n}]: {line}\n" for n in range(ranks) for line in TRACEBACK.splitlines()))
            report(f"{ranks} ranks", path, loop)


if __name__ == "__main__":
    main()
