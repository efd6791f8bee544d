import gzip
import json
import subprocess

import pytest

from tests.cli.prepared import command
from tests.samples import IMPORTER, LOADER, WORKERS, failed_run, notebook
from trainlint.lsp.commands.requested_check import RequestedCheck
from trainlint.lsp.configuration import Configuration

LATE = "echo\n#SBATCH --nodes=1\n"


def paths(findings):
    return {finding["path"] for finding in findings}


@pytest.fixture
def project(shell):
    shell.write({".gitignore": "out/\n*.log\n", "trainlint.toml": 'exclude = ["old/"]', "venv/pyvenv.cfg": ""})
    shell.write(dict.fromkeys(("TRAIN.PY", "out/copy.py", "old/a.py", "venv/a.py"), LOADER))
    shell.write({"A.IPYNB": notebook(LOADER), "out/a.ipynb": notebook(LOADER), "JOB.SH": LATE, "out/job.sh": LATE})
    shell.write({"out/run.log": failed_run(), "out/model.pt": "", "conda.sh": b"#!/bin/sh\nexit\n\x1f\x8b\0"})
    shell.write({f"features/{number}.pt": "" for number in range(501)})
    return shell


def test_ignored_scripts_are_passed_over_with_a_note_and_ignored_logs_are_not(project):
    assert paths(project.findings()) == {"TRAIN.PY", "A.IPYNB", "JOB.SH", "out/run.log", "out/model.pt"}
    assert [line.removeprefix("The check of . skipped ") for line in project.run("check").err.splitlines()[:-1]] == [
        "3 scripts that git ignores, in out.",
        "1 environment: venv.",
        "1 installer: conda.sh.",
        "most files in features, which look like a dataset; pass a file's path to check it.",
    ]


def test_the_editor_checks_the_same_files(project):
    outcome = RequestedCheck(Configuration(pytest.fail), {}).of_paths([project.folder], {})
    found = sorted((str(one.path.relative_to(project.folder)), one.rule) for one in outcome.findings)
    assert found == sorted((one["path"], one["rule"]) for one in project.findings())
    assert (len(outcome.notes), outcome.problems) == (4, [])


def test_a_folders_damaged_logs_are_diagnosed_or_named(shell):
    log = failed_run().encode()
    shell.write({"hole.log": bytes(200_000) + log, "cut.log.gz": gzip.compress(log + b"bye\n")[:-8]})
    shell.write({"erased.log": bytes(5000), "old.log.zst": b"\x28\xb5\x2f\xfd\0\0", "a.out": bytes(range(256))})
    done = shell.run("check", "--format", "json")
    assert done.returncode == 2 and paths(json.loads(done.out)) == {"hole.log", "cut.log.gz"}
    assert all(words in done.err for words in ("cut.log.gz: was read only", "erased.log: it holds only zero", "zstd"))
    assert "skipped 1 binary file that is named like a log: a.out." in shell.run("check").err


def test_a_cut_healthy_log_is_no_all_clear(shell):
    shell.write({"run.log.gz": gzip.compress(b"step 1 loss 0.5\n")[:-8]})
    done = shell.run("check", "run.log.gz")
    assert done.returncode == 2 and "incomplete" in done.err and "no findings" not in done.out + done.err


def test_only_the_last_trainer_state_of_each_run_is_read(shell):
    losses = [2.0, 1.0, *[0.5] * 20, *[30.0] * 10]
    state = json.dumps({"log_history": [{"loss": loss, "step": at} for at, loss in enumerate(losses)]}, indent=2)
    folders = ("a/checkpoint-90", "a/checkpoint-100", "b/checkpoint-5", "b")
    shell.write({".gitignore": "a/\n", **{f"{folder}/trainer_state.json": state for folder in folders}})
    assert paths(shell.findings()) == {"a/checkpoint-100/trainer_state.json", "b/trainer_state.json"}


def test_a_link_that_leaves_the_folder_is_named(shell):
    shell.write({"scratch/run.log": failed_run(), "work/run1/train.py": ""})
    (shell.folder / "work/logs").symlink_to(shell.folder / "scratch")
    (shell.folder / "work/latest").symlink_to("run1")
    assert "The check of work skipped 1 linked folder: logs;" in shell.run("check", "work").err
    assert shell.run("check", "work/logs").returncode == 1


def test_a_search_for_scripts_that_ends_at_its_limit_says_so(shell):
    shell.write({"pyproject.toml": "", "run.log": failed_run(), "a/b/c/train.py": ""})
    few = "from trainlint.workspace import walking; walking.MAX_PROJECT_FOLDERS = 2"
    done = subprocess.run(command(few, "check", "run.log"), cwd=shell.folder, capture_output=True)
    assert b"search for related scripts in . stopped at 2 folders" in done.stderr
    assert "searched" not in shell.run("check", "run.log").err


def test_what_is_named_is_checked_though_ignored(project):
    assert paths(project.findings("out/copy.py")) == {"out/copy.py"}
    assert paths(project.findings("out")) >= {"out/copy.py", "out/a.ipynb", "out/job.sh"}


def test_force_exclude_holds_for_exclusions_and_environments_but_not_for_git(project):
    named = "old/a.py", "venv/a.py", "old", "out/copy.py"
    assert paths(project.findings("--force-exclude", *named)) == {"out/copy.py"}
    done = project.run("check", "--force-exclude", "--fix", "--unsafe-fixes", "--stdin-filename=old/a.py", stdin=LOADER)
    assert (done.returncode, done.out, done.err) == (0, LOADER, "All the given paths are excluded.\n")


@pytest.mark.parametrize("ignored", ["config.py", "work/", "*"])
def test_an_ignored_file_is_seen_where_it_is_imported(shell, ignored):
    shell.write({".gitignore": ignored, "work/train.py": IMPORTER, "work/config.py": "WORKERS = 32\n"})
    assert paths(shell.findings("work/train.py", rule=WORKERS)) == {"work/train.py"}


def test_an_exclusion_that_runs_out_of_time_is_named_and_nothing_is_fixed(shell):
    name = "c" + "ab" * 100 + ".py"  # without a `c` in the name, the search ends at once
    shell.write({"trainlint.toml": f'exclude = ["{"*[ab]" * 12}*[c]"]', name: LOADER})
    hasty = "from trainlint.workspace import patterns; patterns.MAX_SECONDS = 1e-6"
    done = subprocess.run(command(hasty, "check", "--fix", "--unsafe-fixes"), cwd=shell.folder, capture_output=True)
    assert done.returncode == 2 and b"takes too long to match" in done.stderr
    assert shell.read(name) == LOADER.encode()


@pytest.mark.parametrize(
    ("name", "size", "words"),
    [
        ("job.sh", 1_000_001, "too large for a shell script: the limit is 1,000,000 characters"),
        ("Backend.YAML", 100_001, "too large for a YAML file: the limit is 100,000 characters"),
    ],
)
def test_a_launch_file_past_its_limit_is_refused(shell, name, size, words):
    shell.write({name: "#" * size})
    assert shell.refusal("check", name) == shell.refusal("check") == f"trainlint: {name}: {words}"
    shell.write({name: "#" * (size - 1)})
    assert shell.findings() == []
