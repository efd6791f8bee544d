import io
from pathlib import Path

import pytest

from tests.cli.terminals import on_terminal
from tests.samples import LOADER, OOM, TRAINLINT, WORKERS, failed_run
from trainlint.cli.snippets import MAX_CHARACTERS, snippet
from trainlint.cli.text_output import print_text
from trainlint.findings import Advice, Edit, Finding, Fix, Frame, LogDetails, Related, Role, Severity, Span
from trainlint.workspace.files import Workspace


@pytest.fixture
def shown(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)

    def show(findings, texts):
        workspace, stream = Workspace(), io.StringIO()
        for path, text in texts.items():
            workspace.set_buffer(path, text)
        print_text(findings, workspace, stream)
        return stream.getvalue().splitlines()

    return show


def test_a_script_finding_with_its_related_place_and_fixes(shown):
    train, model = Path.cwd() / "train.py", Path.cwd() / "model.py"
    thaw = Fix("Thaw it", False, (Edit(model, Span(1, 1, 1, 7), "thaw"),))
    related = (Related(model, Span(1, 1, 1, 9), "frozen here"),)
    finding = Finding(
        train, "a-rule", Severity.ERROR, "Idle.", Span(2, 6, 2, 9), related, (thaw, Fix("Drop", True, ()))
    )
    assert shown([finding], {train: "x = 1\r\nstep(opt)\r\n", model: "freeze()\n"}) == [
        "error[a-rule]: Idle.",
        "  --> train.py:2:6",
        "   |",
        " 2 | step(opt)",
        "   |      ^^^",
        "note: frozen here",
        "  --> model.py:1:1",
        "   |",
        " 1 | freeze()",
        "   | --------",
        "fix (unsafe): Thaw it",
        "  --> model.py:1:1",
        " 1 - freeze()",
        " 1 + thaw()",
        "or: Drop",
        "",
    ]


def test_a_log_shows_its_last_run_first_and_the_root_before_its_consequences(shown):
    def finding(line, message, details):
        return Finding(Path.cwd() / "a.log", "cause", Severity.ERROR, message, Span(line, 5, line, 9), log=details)

    advice = Advice(("Too big.",), ("Halve it.", "Wait."), ("https://example.org",))
    root = LogDetails(Role.ROOT, 2, Frame("t.py", 3, "f"), None, (0, 1, 2, 5), 4, advice, "[0] Boom")
    findings = [
        finding(1, "Old.", LogDetails(Role.ROOT)),
        finding(4, "A peer gave up.", LogDetails(Role.CONSEQUENCE, run=2)),
        finding(7, "New.", root),
    ]
    assert [line for line in shown(findings, {}) if line] == [
        "a.log, run 2",
        "error[cause]: New.",
        "  --> a.log:7:5",
        "   |",
        " 7 | [0] Boom",
        "   |     ^^^^",
        "   = Your code: t.py:3, in f",
        "   = Printed: by ranks 0-2, 5; 4 times",
        "   = Likely cause:",
        "       Too big.",
        "   = What to try:",
        "       1. Halve it.",
        "       2. Wait.",
        "   = See:",
        "       https://example.org",
        "consequence: a.log:4:5: A peer gave up.",
        "a.log, run 1",
        "error[cause]: Old.",
        "  --> a.log:1:5",
    ]


@pytest.mark.parametrize(
    ("line", "start", "end", "expected"),
    [
        ("数据 = 加载(x)", 5, 7, ("数据 = 加载(x)", 7, 4)),
        ("\t\tf(x)", 4, 5, ("        f(x)", 10, 1)),
        ("e\u0301 😀 x", 5, 6, ("e\u0301 😀 x", 5, 1)),
        ("\x1b[2Jx", 4, 5, ("\\x1b[2Jx", 7, 1)),
        ("10%\r20%\rError\r30%", 8, 13, ("Error", 0, 5)),
        ("x", 1, 1, ("x", 1, 1)),
    ],
)
def test_carets_stand_under_the_marked_text(line, start, end, expected):
    assert snippet(line, start, end) == expected


def test_a_logs_colours_are_dropped():
    assert snippet("\x1b[31mError\x1b[0m", 5, 10, in_log=True) == ("Error", 0, 5)


def test_a_long_line_is_cut_around_the_mark():
    text, indent, carets = snippet("a" * 5000 + "HERE" + "b" * 5000, 5000, 5004)
    assert text[indent : indent + carets] == "HERE"
    assert len(text) <= MAX_CHARACTERS + len("......")


@pytest.mark.parametrize("form", ["text", "json"])
def test_control_characters_never_come_out_raw(shell, form):
    codes = "\x1b]0;title\x07\x9b2J\u202e\x7f"
    shell.write({"a\x1b[2J.py": LOADER.replace("16)", f"16)  # {codes}"), "run.log": failed_run(f"KeyError: {codes}")})
    done = shell.run("check", "--format", form, ".", "gone\x1b[2J")
    assert WORKERS in done.out and "KeyError" in done.out and "gone" in done.err
    assert not set("\x1b\x07\x9b\u202e\x7f") & set(done.out + done.err)


def test_a_locale_without_chinese_does_not_stop_it(shell):
    shell.write({"train.py": LOADER.replace("16)", "16)  # 数据")})
    assert "\\u6570" in shell.run("check", env={"PYTHONIOENCODING": "ascii"}).out


def test_a_terminal_gets_colour_and_wrapped_advice(shell):
    shell.write({"run.log": failed_run()})
    assert "\x1b[1;31merror[cuda-oom]" in on_terminal(shell, [TRAINLINT, "check"])
    plain = on_terminal(shell, [TRAINLINT, "check"], NO_COLOR="1")
    assert "\x1b" not in plain
    assert all(len(line) <= 80 for line in plain.splitlines() if OOM not in line and "://" not in line)


@pytest.mark.parametrize(
    ("env", "on_a_terminal", "in_a_pipe"),
    [
        ({"NO_COLOR": ""}, True, False),
        ({"TERM": "dumb"}, False, False),
        ({"TERM": "dumb", "FORCE_COLOR": "1"}, True, True),
        ({"FORCE_COLOR": "0"}, True, False),
        ({"FORCE_COLOR": "1", "NO_COLOR": "1"}, False, False),
    ],
)
def test_the_environment_decides_on_colour(shell, env, on_a_terminal, in_a_pipe):
    shell.write({"run.log": failed_run()})
    assert ("\x1b" in on_terminal(shell, [TRAINLINT, "check"], **env)) == on_a_terminal
    assert ("\x1b" in shell.run("check", env=env).out) == in_a_pipe


def test_a_patch_on_a_terminal_is_escaped(shell):
    shell.write({"train.py": LOADER.replace("16)", "16)  # \x1b[2J")})
    assert "# \\x1b[2J" in on_terminal(shell, [TRAINLINT, "check", "--diff", "--unsafe-fixes"])
