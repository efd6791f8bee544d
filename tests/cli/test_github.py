import json
import re
from urllib.parse import unquote

import pytest

from tests.samples import LOADER, LOADS, WORKERS, failed_run, notebook


def commands(done):
    """Each line of the output, taken apart as the runner does."""
    found = []
    for line in done.out.splitlines():
        name, listed, message = re.fullmatch(r"::(\w+) (.*?)::(.*)", line).groups()
        properties = {key: unquote(value) for key, _, value in (one.partition("=") for one in listed.split(","))}
        found.append((name, properties, unquote(message)))
    return found


def test_a_finding_is_an_annotation(shell):
    name = "训练 a,b::c%0A.py"
    shell.write({name: LOADER + LOADS})
    done = shell.run("check", "--format", "github")
    (level, properties, message), *notes = commands(done)
    finding = shell.findings()[0]
    assert (done.returncode, level, {note[0] for note in notes}) == (1, "warning", {"notice"})
    assert properties == {
        "title": f"trainlint ({WORKERS})",
        "file": name,
        "line": "3",
        "endLine": "3",
        "col": str(finding["column"]),
        "endColumn": str(finding["end_column"]),
    }
    assert message.startswith(f"{name}:3:{finding['column']}: {finding['message']}")


def test_a_notebook_is_marked_on_the_line_of_its_json(shell):
    shell.write({"a.ipynb": (book := notebook("md:# Title", LOADER))})
    ((_, properties, message),) = commands(shell.run("check", "--format", "github"))
    assert "num_workers=16" in book.split("\n")[int(properties["line"]) - 1]
    assert message.startswith("a.ipynb:cell 2:3:")


def test_no_text_of_the_users_starts_a_command(shell):
    error = "ValueError: bad%0A::add-mask::x \x85::debug::y\n::stop-commands::z\r::warning::w"
    shell.write({"run.log": failed_run(error), "::debug::a.py": "import torch\nx = = 1\n", "##[group]b.py": b"\0"})
    done = shell.run("check", "--format", "github", "run.log", "::debug::a.py", "##[group]b.py", "c\n::debug::d.py")
    found = commands(done)
    assert [(name, properties["file"]) for name, properties, _ in found] == [
        ("error", "::debug::a.py"),
        ("error", "run.log"),
        ("error", "c\n::debug::d.py"),
        ("error", "##[group]b.py"),
    ]
    assert "bad%0A::add-mask::x" in found[1][2]
    assert "d.py" in done.err and not re.search(r"(?m)^\s*::|##\[", done.err)


@pytest.mark.parametrize("form", ["text", "json", "sarif", "github"])
def test_no_format_carries_a_command_to_a_runner(shell, form):
    commands = "##[error]a ##vso[task.complete]b ##teamcity[buildProblem]c"
    error = f"ValueError: {commands} " + "::warning::d " * 30
    shell.write({"::debug::##[group].log": failed_run(error), "a.py": LOADER.rstrip() + f"  # {commands}\n"})
    done = shell.run("check", "--format", form)
    assert "buildProblem" in done.out and not re.search(r"##\w*\[", done.out + done.err)
    assert not re.search(r"(?m)^\s*::(warning|debug)::", done.out + done.err)
    if form == "json":
        assert any(commands in finding["message"] for finding in json.loads(done.out))
    if form == "sarif":
        assert len(json.loads(done.out)["runs"][0]["results"]) == 2
