"""Launch files on the command line and in the editor."""

from tests.cli.conftest import shell
from tests.launch.test_rules import BACKEND, TRAIN, config
from tests.lsp.conftest import editor

__all__ = ["editor", "shell"]

LATE = "#!/bin/bash\nset -e\n#SBATCH -c 4\n"
K8S = f"{BACKEND}cluster_type: k8s\nsubmit:\n  k8s_trainers: 2\n"


def test_in_a_folder_by_name_and_on_standard_input(shell):
    shell.write(
        {"a.sbatch": LATE, "job": LATE, "backend.yaml": K8S, "config.yaml": config(), "setup.sh": b"#!\0archive"}
    )
    assert [one["path"] for one in shell.findings()] == ["a.sbatch", "backend.yaml"]
    assert [one["rule"] for one in shell.findings("job")] == ["launch-sbatch-ignored"]
    assert [one["rule"] for one in shell.findings("-", stdin=LATE)] == ["launch-sbatch-ignored"]


def test_fixes_follow_one_another(shell):
    shell.write({"run.sh": LATE + "python train.py \\ \n  --lr 1\n  --batch_size 2\n", "train.py": TRAIN})
    assert shell.run("check", "--fix", "--unsafe-fixes", "run.sh").returncode == 0
    fixed = "#!/bin/bash\n#SBATCH -c 4\nset -e\npython train.py \\\n  --lr 1 \\\n  --batch-size 2\n"
    assert shell.read("run.sh").decode() == fixed


async def until(editor, name, codes):
    while [one.code for one in await editor.diagnostics(name)] != codes:
        pass


async def test_each_file_follows_the_other_in_the_editor(editor):
    await editor.start()
    editor.open("train.py", TRAIN)
    assert not await editor.diagnostics("train.py")
    editor.open("run.sh", "python train.py --workers 32 --wd 1\n", "shellscript")
    await until(editor, "train.py", ["dataloader-sharing-strategy"])
    await until(editor, "run.sh", ["launch-unknown-argument"])
    editor.change("run.sh", "python train.py --workers 2 --wd 1\n")
    await until(editor, "train.py", [])
    editor.change("train.py", TRAIN.replace("--lr", "--wd"))
    await until(editor, "run.sh", [])


async def test_a_backend_file_follows_its_configuration(editor):
    editor.write({"config.yaml": config()})
    await editor.start()
    editor.open("backend.yaml", K8S, "yaml")
    await until(editor, "backend.yaml", ["paddlerec-k8s-config"])
    assert [action.title for action in await editor.actions("backend.yaml", 3)] == [
        "Ask for one node",
        "Ignore paddlerec-k8s-config on this line",
        "Ignore paddlerec-k8s-config in this file",
        "Turn off paddlerec-k8s-config for the project",
    ]
    editor.write({"config.yaml": config("ps", "cpu")}, tell=True)
    await until(editor, "backend.yaml", [])
