"""Shows which findings a change adds and removes on pinned public code and logs.

It runs `trainlint check` from a base commit and from the working tree. It reads clones that you give, and uses no
network.
"""

import argparse
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
CHECKED_SUFFIXES = (".py", ".ipynb", ".sh", ".bash", ".slurm", ".sbatch", ".yaml", ".yml", ".json", ".toml")


class Entry(NamedTuple):
    """One line of the list: a repository, and the ID of a commit or of a log file's blob."""

    repository: str
    object_id: str


class Row(NamedTuple):
    """What is compared of a finding. `details` has the message and the fixes' titles, if they are asked for."""

    place: str
    severity: str
    rule: str
    details: str


def read_list(path: Path) -> list[Entry]:
    lines = (line.partition("#")[0].split() for line in path.read_text(encoding="utf-8").splitlines())
    return [Entry(*words) for words in lines if words]


def git(clone: Path, *arguments: str) -> bytes:
    return subprocess.run(["git", "-C", str(clone), *arguments], check=True, capture_output=True).stdout


def export(clone: Path, object_id: str, folder: Path) -> None:
    """Write the files of a commit that trainlint reads, or one log, into a new project folder."""
    (folder / ".git").mkdir(parents=True)
    if git(clone, "cat-file", "-t", object_id).strip() == b"blob":
        (folder / "run.log").write_bytes(git(clone, "cat-file", "blob", object_id))
        return
    for line in filter(None, git(clone, "ls-tree", "-rz", object_id).split(b"\0")):
        description, _, name = os.fsdecode(line).partition("\t")
        mode, _, blob = description.split()
        if mode.startswith("100") and name.endswith(CHECKED_SUFFIXES) and ".." not in Path(name).parts:
            content = subprocess.run(["git", "-C", str(clone), "cat-file", "blob", blob], capture_output=True)
            if content.returncode == 0:  # a partial clone lacks its largest files
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content.stdout)


def check(server: Path, folder: Path, with_details: bool) -> tuple[Counter[Row], float]:
    """The findings that the code in `server` makes in a folder, and the seconds that this takes."""
    command = [sys.executable, "-P", "-m", "trainlint", "check", "--format", "json", "."]
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=os.environ | {"PYTHONPATH": str(server)}, capture_output=True)
    seconds = time.perf_counter() - start
    rows = Counter(Row(line, "problem", "", "") for line in done.stderr.decode(errors="replace").splitlines())
    for finding in json.loads(done.stdout or "[]"):
        details = " | ".join([finding["message"], *(fix["title"] for fix in finding["fixes"])]) if with_details else ""
        rows[Row(f"{finding['path']}:{finding['line']}", finding["severity"], finding["rule"], details)] += 1
    return rows, seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base", help="the commit to compare the working tree with")
    parser.add_argument("--clones", type=Path, required=True, help="a folder with each clone at OWNER+NAME/repo")
    parser.add_argument("--list", type=Path, default=ROOT / "tools" / "corpus.txt", help="lines of OWNER/NAME ID")
    parser.add_argument("--keep", type=Path, help="keep the exported files here, to read them and for the next run")
    parser.add_argument("--details", action="store_true", help="also compare the messages and the fixes' titles")
    arguments = parser.parse_args()

    totals: Counter[str] = Counter()
    seconds = [0.0, 0.0]
    with tempfile.TemporaryDirectory() as scratch:
        with tarfile.open(fileobj=io.BytesIO(git(ROOT, "archive", arguments.base, "server"))) as archive:
            archive.extractall(scratch, filter="data")
        for repository, object_id in read_list(arguments.list):
            name = repository.replace("/", "+")
            folder = (arguments.keep or Path(scratch)) / f"{name}@{object_id[:12]}"
            clone = arguments.clones / name / "repo"
            if not folder.exists():
                if not clone.exists():
                    print(f"{repository}: not checked, there is no clone at {clone}")
                    totals["not checked"] += 1
                    continue
                export(clone, object_id, folder)
            before, base_seconds = check(Path(scratch, "server"), folder, arguments.details)
            after, own_seconds = check(ROOT / "server", folder, arguments.details)
            seconds = [seconds[0] + base_seconds, seconds[1] + own_seconds]
            changes = [(row, "-") for row in before - after] + [(row, "+") for row in after - before]
            for row, sign in sorted(changes, key=lambda change: (change[0].place, change[1] == "+")):
                print(sign, folder.name, *filter(None, row), flush=True)
            totals += Counter(new=len(after - before), gone=len(before - after), same=(before & after).total())
    print(", ".join(f"{totals[key]} {key}" for key in ("new", "gone", "same", "not checked")))
    print(f"The base took {seconds[0]:.1f} s, and the working tree {seconds[1]:.1f} s.")
    return 2 if totals["not checked"] else int(bool(totals["new"] or totals["gone"]))


if __name__ == "__main__":
    sys.exit(main())
