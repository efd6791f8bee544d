"""A cell's error output is diagnosed, on the line that failed."""

import json

import pytest

from tests.samples import OOM, failed_run, notebook, raised

CELL = "x = 1\nfor batch in data:\n    step(batch)"
QUOTE = (
    "\x1b[32m      2\x1b[39m \x1b[38;5;28;01mfor\x1b[39;00m batch in data:\n\x1b[32m----> 3\x1b[39m     step(batch)\n"
)
STEP = "def step(batch):\n    return batch.cuda()"
STEP_QUOTE = "      1 def step(batch):\n----> 2     return batch.cuda()\n"
LIBRARY = (
    "File ~/env/lib/python3.11/site-packages/torch/_tensor.py:9, in Tensor.cuda(self)\n      8 a\n   (...)\n----> 9 b\n"
)
TOP = f"\x1b[36mCell\x1b[39m\x1b[36m \x1b[39m\x1b[32mIn[7]\x1b[39m\x1b[32m, line 3\x1b[39m\n{QUOTE}"


def found(shell, *cells):
    shell.write({"a.ipynb": notebook(*cells)})
    return shell.findings("a.ipynb")


def printed(text):
    return [{"output_type": "stream", "name": "stdout", "text": text.replace("\n", "\r\n").splitlines(keepends=True)}]


@pytest.mark.parametrize(
    ("top", "inner"),
    [
        ("Cell In[7], line 3", "Cell In[2], line 2, in step(batch)"),
        ("Cell In [7], line 3", "Cell In [2], line 2, in step(batch)"),
        ("Input In [7], in <cell line: 2>()", "Input In [2], in step(batch)"),
        ("<ipython-input-7-0a1b2c> in <module>()", "<ipython-input-2-3d4e5f> in step(batch)"),
        ("/tmp/ipykernel_41/123.py in <module>", "/tmp/ipykernel_41/456.py in step(batch)"),
        ("/tmp/ipython-input-123.py in <cell line: 0>()", "/tmp/ipython-input-456.py in step(batch)"),
        ("/w/a.ipynb Cell 3 line 3", "/w/a.ipynb Cell 2 line 2"),
    ],
)
def test_each_format_leads_to_the_cells(shell, top, inner):
    outputs = raised(f"{top}\n{QUOTE}", f"{inner}\n{STEP_QUOTE}", LIBRARY)
    (one,) = found(shell, "md:a", STEP, (CELL, outputs))
    assert (one["rule"], one["role"], one["cell"], one["line"], one["column"]) == ("cuda-oom", "root", 3, 3, 5)
    assert one["source"] == {"path": "a.ipynb", "cell": 2, "line": 2}
    assert (one["related"][0]["cell"], one["related"][0]["line"]) == (2, 2)


@pytest.mark.parametrize("header", ["File ~/work/steps.py:2, in step(batch)", "~/work/steps.py in step(batch)"])
def test_a_frame_in_the_project_is_linked(shell, header):
    shell.write({"steps.py": f"# moved down\n{STEP}\n"})
    (one,) = found(shell, (CELL, raised(TOP, f"{header}\n{STEP_QUOTE}")))
    assert (one["cell"], one["line"], one["source"]) == (1, 3, {"path": "steps.py", "line": 3})
    shown = shell.run("check", "a.ipynb").out
    assert "a.ipynb:cell 1:3:5" in shown and "steps.py:3:5" in shown and "What to try" in shown


def test_an_output_does_not_outlive_the_code(shell):
    outputs = raised(TOP, f"Cell In[2], line 2, in step(batch)\n{STEP_QUOTE}")
    assert found(shell, STEP, (CELL.replace("step(batch)", "step(batch[:4])"), outputs)) == []
    assert found(shell, STEP, (CELL.replace("in data", "in small"), outputs)) == []
    assert [(one["line"], one["severity"]) for one in found(shell, STEP, (f"\n\n{CELL}", outputs))] == [(5, "error")]
    (one,) = found(shell, STEP.replace("cuda", "cpu"), (CELL, outputs))
    assert one["severity"] == "info" and "has changed" in one["message"]


@pytest.mark.parametrize(
    ("counts", "severity"),
    [((3, 4), "info"), ((4, 3), "error"), ((3, None), "error"), ((None, 4), "error"), ((3, "4"), "error")],
)
def test_a_saved_error_is_an_info_if_another_cell_ran_later(shell, counts, severity):
    document = json.loads(notebook("y = 2", (CELL, raised(TOP))))
    document["cells"][1]["execution_count"], document["cells"][0]["execution_count"] = counts
    shell.write({"a.ipynb": json.dumps(document)})
    assert [(one["rule"], one["severity"]) for one in shell.findings("a.ipynb")] == [("cuda-oom", severity)]


def test_the_load_helper_is_not_the_line_that_failed(shell):
    cell = "def load_checked(f):\n    raise RuntimeError(f)\nload_checked('a.pt')"
    call = "Cell In[1], line 3\n----> 3 load_checked('a.pt')\n"
    inside = "Cell In[1], line 2, in load_checked(f)\n----> 2     raise RuntimeError(f)\n"
    (one,) = found(shell, (cell, raised(call, inside, error="RuntimeError: a.pt is empty")))
    assert (one["rule"], one["line"]) == ("checkpoint-corrupt", 3) and "a.pt is empty" in one["message"]


def test_a_chain_is_placed_by_its_last_error(shell):
    first = raised(f"Cell In[7], line 3\n{QUOTE}", error="KeyError: 'a'")[0]["traceback"]
    outputs = raised("Cell In[7], line 1\n----> 1 x = 1\n", error="ValueError: no\n12 rows")
    outputs[0]["traceback"][:1] = [*first, "\nDuring handling of the above exception, another exception occurred:\n"]
    (one,) = found(shell, (CELL, outputs))
    assert one["line"] == 1 and one["message"].startswith("The cell failed with") and "%debug" in one["message"]


def test_a_timed_cell_and_a_syntax_error(shell):
    magic = "Cell In[1], line 1\n----> 1 get_ipython().run_cell_magic('time', '', 'x = 1')\n"
    syntax = ["  Cell In[2], line 2\n    f(a=1, 2)\n            ^\nSyntaxError: positional argument follows\n"]
    broken = [{"output_type": "error", "ename": "SyntaxError", "evalue": "", "traceback": syntax}]
    findings = found(shell, (f"%%time\n{CELL}", raised(magic, "File <timed exec>:3\n")), ("x\nf(a=1, 2)", broken))
    assert [(one["cell"], one["line"]) for one in findings] == [(1, 4), (2, 2)]


def test_a_timed_cell_whose_own_frame_is_left_out(shell):
    outputs = raised("<timed exec> in <module>\n", f"<ipython-input-2-3d4e5f> in step(batch)\n{STEP_QUOTE}")
    assert [(one["cell"], one["line"]) for one in found(shell, STEP, (f"%%time\n{CELL}", outputs))] == [(2, 1)]


def test_a_workers_error_leads_to_the_dataset(shell):
    error = (
        "KeyError: Caught KeyError in DataLoader worker process 0.\nOriginal Traceback (most recent call last):\n"
        '  File "/tmp/ipykernel_41/456.py", line 2, in step\n    return batch.cuda()\nKeyError: 3\n'
    )
    (one,) = found(shell, STEP, (CELL, raised(TOP, LIBRARY, error=error)))
    assert (one["cell"], one["line"], one["source"]) == (2, 3, {"path": "a.ipynb", "cell": 1, "line": 2})


def test_a_script_that_fails_under_run(shell):
    shell.write({"steps.py": STEP})
    (one,) = found(shell, ("x = 1\n%run steps.py", raised(f"File ~/steps.py:2, in step(batch)\n{STEP_QUOTE}")))
    assert (one["line"], one["source"]) == (2, {"path": "steps.py", "line": 2})


def test_a_program_that_a_cell_starts(shell):
    shell.write({"train.py": "def main():\n    loss.backward()\n"})
    (one,) = found(shell, ("!nvidia-smi\n!python train.py\n!python other.py", printed(failed_run())))
    assert (one["rule"], one["line"], one["source"]) == ("cuda-oom", 2, {"path": "train.py", "line": 2})


def test_what_is_no_failure(shell):
    assert not found(
        shell,
        (CELL, raised(TOP, error="KeyboardInterrupt: ")),
        ("!python train.py", printed(failed_run("KeyboardInterrupt"))),
        ("traceback.print_exc()", printed(failed_run(OOM))),
        ("odd", [None, {"output_type": "error", "ename": 3, "traceback": {}}]),
        (
            f"{CELL}  # trainlint: ignore[cuda-oom]",
            raised(TOP.replace("(batch)", "(batch)  # trainlint: ignore[cuda-oom]")),
        ),
    )
