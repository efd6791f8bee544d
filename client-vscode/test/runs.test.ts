import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { hasFailed, isRun, MAX_OUTPUT_CHARACTERS, Tail } from "../src/runs";

const TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\n';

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

  it("has failed by its status, or by its traceback where tee hides that", () => {
    assert.equal(hasFailed("python t.py", 137, "Killed\n"), true);
    assert.equal(hasFailed("python t.py", 0, `${TRACEBACK}ValueError\n`), false);
    assert.equal(hasFailed("python t.py 2>&1 | tee log", 0, `${TRACEBACK}ValueError\n`), true);
    assert.equal(hasFailed("python t.py 2>&1 | tee log", 0, "done\n"), false);
  });

  it("has not failed when it was interrupted", () => {
    assert.equal(hasFailed("python t.py", 130, ""), false);
    assert.equal(hasFailed("python t.py", undefined, ""), false);
    assert.equal(hasFailed("python t.py", 1, `${TRACEBACK}KeyboardInterrupt\n`), false);
    assert.equal(hasFailed("torchrun t.py", 1, `${TRACEBACK}SignalException: Process 7 got signal: 2\n`), false);
    assert.equal(hasFailed("torchrun t.py", 1, `${TRACEBACK}SignalException: Process 7 got signal: 24\n`), true);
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
