import codecs

import pytest

from tests.samples import LOAD, LOADER, LOADS, WORKERS, failed_run


@pytest.mark.parametrize(
    "files",
    [
        {"trainlint.toml": "worker-threshold = 17"},
        {"trainlint.toml": "worker_threshold = 17"},
        {"pyproject.toml": "[tool.trainlint]\nworkerThreshold = 17"},
        {"trainlint.toml": "[tool.trainlint]\nworker-threshold = 17"},
        {"pyproject.toml": "[tool.trainlint]\nworker-threshold = 17"},
        {"trainlint.toml": "worker-threshold = 17", "pyproject.toml": "[tool.trainlint]\nworker-threshold = 2"},
        {"trainlint.toml": "worker-threshold = 17", "src/pyproject.toml": "another tool's [ broken file"},
        {"trainlint.toml": "worker-threshold = 2", "src/trainlint.toml": "worker-threshold = 17"},
        {"trainlint.toml": codecs.BOM_UTF8 + b"worker-threshold = 17\r\n"},
        {"trainlint.toml": "# 设置\nworker-threshold = 17".encode("gbk")},
        {"trainlint.toml": "worker-threshold = 17".encode("utf-16")},
        {"pyproject.toml": codecs.BOM_UTF8 + b"[tool.trainlint]\r\nworker-threshold = 17\r\n"},
        {"pyproject.toml": "# 设置\n[tool.trainlint]\nworker-threshold = 17".encode("gbk")},
        {"pyproject.toml": "[tool.trainlint]\nworker-threshold = 17".encode("utf-16")},
    ],
)
def test_the_nearest_settings_hold(shell, files):
    shell.write({"src/train.py": LOADER + LOADER.replace("16", "17"), **files})
    assert [f["line"] for f in shell.findings(rule=WORKERS)] == [6]


def test_select_on_the_command_line_beats_the_file(shell):
    shell.write({"a.py": LOADER, "b.py": LOADS, "trainlint.toml": f'select = ["{LOAD}"]\nignore = ["{WORKERS}"]'})
    assert {f["rule"] for f in shell.findings()} == {LOAD}
    assert {f["rule"] for f in shell.findings("--select", WORKERS)} == {WORKERS}
    assert shell.findings("--ignore", LOAD) == []


def test_severity_sets_the_exit_status(shell):
    shell.write({"a.py": LOADS, "trainlint.toml": f'[severity]\n{LOAD} = "error"'})
    assert {f["severity"] for f in shell.findings(rule=LOAD)} == {"error"}
    assert shell.run("check").returncode == 1


def test_an_underscore_in_a_rule_means_a_hyphen(shell):
    settings = 'ignore = ["dataloader_sharing_strategy"]\nseverity.unvalidated_load = "error"'
    shell.write({"a.py": LOADER + LOADS, "trainlint.toml": settings})
    assert {(f["rule"], f["severity"]) for f in shell.findings()} == {(LOAD, "error")}


def test_exclude_holds_for_what_is_found_and_not_for_what_is_named(shell):
    shell.write(dict.fromkeys(("keep.py", "old/a.py", "src/old/b.py", "src/x_pb2.py"), LOADER))
    shell.write({"runs/1.log": failed_run(), "trainlint.toml": 'exclude = ["./old", "*_pb2.py", "runs/"]'})
    assert {f["path"] for f in shell.findings()} == {"keep.py", "src/old/b.py"}
    assert {f["path"] for f in shell.findings("src/x_pb2.py", "runs")} == {"src/x_pb2.py", "runs/1.log"}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("worker_treshold = 4", "unknown setting 'worker_treshold'; did you mean 'worker-threshold'?"),
        ("worker-threshold = 4\nworker_threshold = 5", "are the same setting"),
        ("zzz = 4", "the settings are select, ignore"),
        ('worker-threshold = "4"', "must be a whole number, 1 or more, not '4'"),
        ("worker-threshold = true", "must be a whole number"),
        ("worker-threshold = 0", "must be a whole number"),
        (f'ignore = "{LOAD}"', "must be a list of strings"),
        ('ignore = ["unvalidate-load"]', f"did you mean '{LOAD}'?"),
        (f'severity.{LOAD} = "warn"', "did you mean 'warning'?"),
        ('severity = "error"', "must be a table"),
        ("exclude = ['old\\']", "exclude:"),
        ("# a\nselect =\xa0[]", "(at line 2, column 9): 'select =\\xa0[]'"),
        ("select = [“a”]", "not valid TOML"),
    ],
)
def test_a_broken_setting_gets_one_line_and_nothing_is_fixed(shell, text, words):
    shell.write({"a.py": LOADER, "b.py": LOADER, "trainlint.toml": text})
    line = shell.refusal("check", "--fix", "--unsafe-fixes")
    assert line.startswith("trainlint: trainlint.toml: ") and words in line
    assert shell.read("a.py") == LOADER.encode()


def test_a_mistyped_table_is_named(shell):
    shell.write({"a.py": LOADER, "pyproject.toml": "[tools.trainlint]\nworker-threshold = 99"})
    assert "belong under [tool.trainlint], not [tools.trainlint]" in shell.refusal("check")
