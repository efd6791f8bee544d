import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { endOf, isRun, MAX_OUTPUT_CHARACTERS, programsOf, Tail } from "../src/runs";

const TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\n';
const CRASH = `${TRACEBACK}ValueError: no\n`;

describe("a command in the terminal", () => {
  it("is a run when it starts Python or a launcher", () => {
    const runs = [
      "python train.py",
      'cd x && CUDA_VISIBLE_DEVICES=0,1 NOTE="a b" /opt/env/bin/torchrun --nproc_per_node 2 t.py',
      "A=1 \\\n  python3.8 -m paddle.distributed.launch t.py 2>&1 | tee log",
      "uv run train.py",
      "bash scripts/run.sh",
      "./run.sh",
      '& "C:\\Program Files\\Python\\python.exe" t.py',
    ];
    assert.deepEqual(runs.filter(isRun), runs);
    assert.deepEqual(["cat train.py", "grep python x.log", "ssh node1", "bash", "git add run.sh", ""].filter(isRun), []);
  });

  it("has failed by its status, and may have where a pipe or a shell script hides that", () => {
    assert.equal(endOf("python t.py", 137, "Killed\n"), "failed");
    assert.equal(endOf("python t.py", 0, CRASH), "passed");
    for (const command of ["python t.py 2>&1 | tee log", "bash go.sh", "./go.sh", "python t.py; echo done", "python t.py || true"]) {
      assert.equal(endOf(command, 0, `${CRASH}done\n`), "unsure", command);
      assert.equal(endOf(command, 0, "done\n"), "passed", command);
    }
    assert.equal(endOf("bash go.sh", 0, "go.sh: line 2:  4242 Killed    python t.py\ndone\n"), "unsure");
  });

  it("has not failed when it was interrupted", () => {
    assert.equal(endOf("python t.py", 130, ""), "interrupted");
    assert.equal(endOf("python t.py", undefined, ""), "interrupted");
    const outputs = [
      `^C${TRACEBACK}KeyboardInterrupt\n`,
      `${TRACEBACK}SignalException: Process 7 got signal: 2\n`,
      `${CRASH}^C\n`,
      " 50%|##  | 5/10 [00:01<00:01, 4it/s]^C\nAborted!\n",
      "^Csrun: forcing job termination\nsrun: error: node1: task 0: Killed\n",
    ];
    for (const output of outputs) {
      assert.equal(endOf("torchrun t.py", 1, output), "interrupted", output);
    }
    assert.equal(endOf("torchrun t.py", 1, `${TRACEBACK}SignalException: Process 7 got signal: 24\n`), "failed");
  });

  it("is not interrupted by a ^C that it prints", () => {
    for (const output of [`Press ^C to stop\n${CRASH}`, `^C\n${CRASH}`, `${CRASH}Press ^C to exit\n`, `${TRACEBACK}ValueError: bad ^C\n`]) {
      assert.equal(endOf("python t.py", 1, output), "failed", output);
    }
  });

  it("is a run of its script, whatever the launcher and the options", () => {
    const commands = ["python a/t.py --config b.py", "A=1 torchrun --nproc_per_node 2 a/t.py | tee log", "python -m a.t", "python -m torch.distributed.run a/t.py"];
    for (const command of commands) {
      assert.deepEqual(programsOf(command), { scripts: ["a/t.py"], others: [] }, command);
    }
    assert.deepEqual(programsOf("python -m ruff check t.py").scripts, ["ruff.py"]);
    assert.deepEqual(programsOf("python t.py --help"), { scripts: [], others: [] });
    assert.deepEqual(programsOf("llamafactory-cli train a.yaml").others, ["llamafactory-cli train a.yaml"]);
  });

  it("leaves only the end of its output, in whole lines and without escape codes", () => {
    const tail = new Tail();
    for (let n = 0; n < 1000; n++) {
      tail.add("step 1 loss 0.5\r\n".repeat(1000));
    }
    tail.add("\x1b[3");
    tail.add("1mValueError\x1b[0m\r\n\x1b]633;D;1\x07");
    const text = tail.text();
    assert.ok(text.length <= MAX_OUTPUT_CHARACTERS);
    assert.ok(text.startsWith("step 1") && text.endsWith("0.5\nValueError\n"));
  });
});
