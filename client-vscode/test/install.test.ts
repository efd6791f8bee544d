// Which Python each kind of .vsix starts, in the real editor.
import assert from "node:assert/strict";
import { cpSync, existsSync, mkdirSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import * as path from "node:path";
import { afterEach, beforeEach, describe, it } from "node:test";
import { Editor, ROOT } from "./editor";

describe("once installed", () => {
  let editor: Editor;

  beforeEach(() => {
    editor = new Editor();
    cpSync(path.join(ROOT, "examples"), editor.project, { recursive: true });
  });
  afterEach(async (test) => {
    await editor.screenshot(test.name.replace(/\W+/g, "-")).finally(() => editor.stop());
  });

  it("starts only its own Python in an untrusted folder", async () => {
    const python = path.join(editor.project, "python");
    writeFileSync(python, `#!/bin/sh\n: > '${editor.project}/ran'\n`, { mode: 0o755 });
    editor.configure({ "trainlint.python": python });
    await editor.start({ trusted: false, settings: { "trainlint.python": python } });
    await editor.page.locator(".statusbar-item", { hasText: "Restricted Mode" }).waitFor();
    await editor.open("train.py");
    await editor.squiggles("warning").first().waitFor();
    assert.match(editor.servers()[0]?.python ?? "", /dist\/python\/bin\/python3$/);
    assert.equal(existsSync(path.join(editor.project, "ran")), false);
  });

  it("finds a Python where the .vsix is the universal one", async () => {
    const python = path.join(editor.home, "miniconda3/envs/tools/bin/python");
    mkdirSync(path.dirname(python), { recursive: true });
    symlinkSync(realpathSync(path.join(ROOT, ".venv/bin/python")), python);
    await editor.start({ vsix: "trainlint-universal.vsix" });
    await editor.open("train.py");
    await editor.squiggles("warning").first().waitFor();
    assert.equal(editor.servers()[0]?.python, python);
  });
});
