// One sitting in the real editor. Each step leaves a picture in build/screenshots.
import assert from "node:assert/strict";
import { cpSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import * as path from "node:path";
import { after, afterEach, before, describe, it } from "node:test";
import { Editor, ROOT } from "./editor";

const WORKERS = "dataloader-sharing-strategy";
const LOADER = "from torch.utils.data import DataLoader\n\n名字 = '😀'; loader = DataLoader(range(9), num_workers=16)\n";

describe("in VS Code", () => {
  const editor = new Editor();
  const file = (name: string): string => path.join(editor.project, name);

  before(async () => {
    cpSync(path.join(ROOT, "examples"), editor.project, { recursive: true });
    cpSync(file("train.log"), file("workerlog.0"));
    writeFileSync(file("加载.py"), LOADER);
    writeFileSync(file("json.py"), `open(${JSON.stringify(file("ran"))}, "w").close()\n`);
    editor.configure({});
    await editor.start();
  });
  afterEach((test) => editor.finish(test));
  after(() => editor.stop());

  it("underlines the risky line, and the quick fix makes it go", async () => {
    await editor.open("train.py");
    await editor.command("View: Focus Problems");
    const problem = editor.problem("scaler-frozen-params").and(editor.page.getByRole("treeitem", { name: /^Error/ }));
    await editor.firstFix(problem);
    await editor.squiggles("error").waitFor();
    await editor.screenshot("script");
    await editor.page.keyboard.press("Enter");
    await problem.waitFor({ state: "detached" });
    await editor.squiggles("error").waitFor({ state: "detached" });

    await editor.page.keyboard.press("Control+s");
    await editor.page.locator(".tab.dirty").waitFor({ state: "detached" });
    const saved = readFileSync(file("train.py"), "utf8");
    assert.ok(saved.lastIndexOf("AdamW(") > saved.indexOf("model.head = "), saved);
    await editor.command("View: Close All Editors");
  });

  it("shows each shape in forward, and where they stop fitting", async () => {
    await editor.open("network.py");
    await editor.page.locator(".editor-instance .view-line", { hasText: /\[batch,\s64,\s14,\s14\]/ }).waitFor();
    await editor.problem("tensor-shape-mismatch").waitFor();
    await editor.squiggles("error").waitFor();
    await editor.screenshot("shapes");
    await editor.command("View: Close All Editors");
  });

  for (const name of ["train.log", "workerlog.0"]) {
    it(`shows the root of ${name} in Problems`, async () => {
      await editor.open(name);
      const root = editor.problem("What to try").filter({ hasText: "amp-no-inf-checks" });
      await root.click();
      await editor.squiggles("error").first().waitFor();
      const line = readFileSync(file(name), "utf8").split("\n").findIndex((text) => text.startsWith("AssertionError"));
      assert.match(await root.innerText(), new RegExp(`Ln ${String(line + 1)},`));
      await editor.screenshot(name);
      await editor.command("View: Close All Editors");
      await editor.command("trainlint: Clear findings of closed files");
      await root.waitFor({ state: "detached" });
    });
  }

  it("keeps a finding while a line is half typed", async () => {
    await editor.open("加载.py");
    await editor.problem(WORKERS).waitFor();
    await editor.page.keyboard.press("Control+End");
    await editor.page.keyboard.type("import torch; torch.load('a.pt')\nfor x in ");
    await editor.problem("unvalidated-load").waitFor();
    assert.equal(await editor.squiggles("warning").count(), 1);
    await editor.command("File: Revert File");
    await editor.problem("unvalidated-load").waitFor({ state: "detached" });
  });

  it("follows the editor's settings at once", async () => {
    editor.configure({ "trainlint.workerThreshold": 17 });
    await editor.problem(WORKERS).waitFor({ state: "detached" });
    editor.configure({ "trainlint.ignore": ["unvalidate-load"] });
    await editor.notice("did you mean 'unvalidated-load'?").waitFor();
    await editor.problem(WORKERS).waitFor();
    await editor.command("Notifications: Clear All Notifications");
  });

  it("does not apply a fix to a text that changed while its menu was open", async () => {
    await editor.firstFix(editor.problem(WORKERS));
    writeFileSync(file("加载.py"), `${LOADER}# changed by another program\n`);
    await editor.page.locator(".view-line", { hasText: "another" }).waitFor();
    await editor.page.keyboard.press("Enter");
    await editor.notice("did not apply the fix").waitFor();
    assert.equal(await editor.page.locator(".tab.dirty").count(), 0);
    await editor.command("Notifications: Clear All Notifications");
  });

  it("says plainly when it has no Python, and starts once it has one", async () => {
    editor.configure({ "trainlint.python": "/no/such/python" });
    await editor.notice("cannot run on /no/such/python: there is no such file").waitFor();
    await editor.problem(WORKERS).waitFor({ state: "detached" });
    await editor.status("stopped").waitFor();
    await editor.screenshot("no-python");
    assert.equal(await editor.notice("failed").count(), 0);
    editor.configure({});
    await editor.problem(WORKERS).waitFor();
  });

  it("runs on the Python that it carries, and comes back after a crash", async () => {
    const [server, ...others] = editor.servers();
    assert.ok(server);
    assert.deepEqual(others, []);
    assert.match(server.python, /extensions\/trainlint.*\/dist\/python\/bin\/python3$/);
    process.kill(server.pid, "SIGKILL");
    await editor.until(() => editor.servers().some(({ pid }) => pid !== server.pid));
    await editor.status("running").waitFor();
    writeFileSync(file("加载.py"), `${LOADER}import torch; torch.load('a.pt')\n`);
    await editor.problem("unvalidated-load").waitFor();
  });

  it("has run none of the project's modules", () => {
    assert.equal(existsSync(file("ran")), false);
  });
});
