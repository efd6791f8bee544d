// A failure stays on screen, whichever way it was found. One window of the real editor.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { appendFileSync, cpSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import * as path from "node:path";
import { after, afterEach, before, describe, it } from "node:test";
import type { Locator } from "playwright-core";
import { Editor, ROOT } from "./editor";
import { notebook } from "./notebook";

const PYTHON = path.join(ROOT, ".venv/bin/python");
const WORKERS = "dataloader-sharing-strategy";
const LOADER = "from torch.utils.data import DataLoader\n\nloader = DataLoader(range(9), num_workers=16)\n";
// It runs for a moment, or VS Code would lose its output.
const FIT = `import sys, time

print("Press ^C to stop", flush=True)
time.sleep(1)
rates = {"good": 0.1}
print(rates[sys.argv[1]])
`;
const RUN_NOTEBOOK = `import sys, nbclient, nbformat
book = nbformat.read(sys.argv[1], 4)
nbclient.NotebookClient(book, kernel_name="python3", allow_errors=True).execute()
nbformat.write(book, sys.argv[1])
`;

function failure(error: string, script = "fit.py"): string {
  return `Traceback (most recent call last):\n  File "/job/${script}", line 6, in <module>\n    print(rates[sys.argv[1]])\n${error}\n`;
}

describe("a failure in VS Code", () => {
  const editor = new Editor();
  const file = (name: string): string => path.join(editor.project, name);
  const entry = (name: string): Locator => editor.page.locator(".explorer-folders-view").getByRole("treeitem", { name, exact: true });
  const tab = (name: string): Locator => editor.page.locator(".tab", { hasText: name });
  const shown = (text: string): Locator => editor.page.locator(".editor-instance .view-lines", { hasText: text });
  const atLine = (line: number): Locator => editor.page.locator(".statusbar-item", { hasText: `Ln ${String(line)},` });
  const mark = (text: string): Locator => editor.problem(`The run in ${text} failed here`);
  const gone = (one: Locator): Promise<void> => one.waitFor({ state: "detached" });
  const problems = (): Promise<void> => editor.command("View: Focus Problems");
  const terminal = (): Locator => editor.page.locator(".terminal-wrapper.active .xterm-rows");
  let commands = 0;

  /** The prompt counts the commands that have ended. */
  async function run(commandLine: string): Promise<void> {
    await editor.command("Terminal: Focus on Terminal View");
    await terminal().filter({ hasText: `[${String(++commands)}]$` }).click({ force: true });
    await editor.page.keyboard.type(`${commandLine}\n`);
    await terminal().filter({ hasText: `[${String(commands + 1)}]$` }).waitFor();
  }

  /** For what must stay: by the time a script has been checked, the server has seen the tabs that closed before. */
  async function serverHasCaughtUp(): Promise<void> {
    await entry("probe.py").click();
    await editor.problem("unvalidated-load").waitFor();
  }

  before(async () => {
    mkdirSync(editor.project, { recursive: true });
    writeFileSync(file("pyproject.toml"), "");
    writeFileSync(file("fit.py"), FIT);
    writeFileSync(file("go.sh"), "python fit.py $1\necho finished\n");
    writeFileSync(file("probe.py"), "import torch\n\ntorch.load('a.pt')\n");
    mkdirSync(path.join(editor.scratch, "shared"));
    symlinkSync(path.join(editor.scratch, "shared"), file("runs"));
    writeFileSync(file("runs/front.log"), "epoch 1\n");
    writeFileSync(file("runs/back.log"), "epoch 1\n");
    // At the side, Problems has room for all its rows: it puts only those in view into the page.
    await editor.start({ settings: { "files.watcherExclude": { "**/runs/**": true }, "workbench.panel.defaultLocation": "right" } });
    writeFileSync(path.join(editor.bin, "python"), `#!/bin/bash\nexec '${PYTHON}' "$@"\n`, { mode: 0o755 });
    writeFileSync(path.join(editor.home, ".bashrc"), "PS1='[\\#]$ '\n");
    await entry("fit.py").waitFor();
    await editor.command("trainlint: Restart server");
    await editor.status("running").waitFor();
    await problems();
  });
  afterEach(async (test) => {
    await editor.finish(test);
    await editor.command("View: Close All Editors");
    await editor.command("trainlint: Clear findings of closed files");
    await problems();
    await gone(editor.problem("trainlint"));
  });
  after(() => editor.stop());

  it("from the terminal is underlined and copied, until its line changes", async () => {
    await run("python fit.py bad");
    await editor.notice("KeyError: 'bad'").getByRole("button", { name: "Go to source" }).click();
    await atLine(6).waitFor();
    await editor.squiggles("error").waitFor();
    await editor.command("trainlint: Copy diagnosis");
    await editor.until(async () => (await editor.page.evaluate(() => navigator.clipboard.readText())).includes("KeyError: 'bad'"));
    await problems();
    await mark("the terminal").waitFor();
    await editor.screenshot("terminal-failure");
    await editor.open("fit.py");
    await editor.page.keyboard.type("\n");
    await mark("the terminal").filter({ hasText: "Ln 7," }).waitFor();
    await editor.page.keyboard.type("rate = ");
    await gone(mark("the terminal"));
    await editor.command("File: Revert File");
    await mark("the terminal").waitFor();
  });

  it("before an echo in a shell script gets its notice, and goes with a run that passes", async () => {
    await run("bash go.sh worse");
    await editor.notice("KeyError: 'worse'").waitFor();
    await problems();
    await mark("the terminal").waitFor();
    await run("bash go.sh good");
    await problems();
    await editor.page.getByText("No problems have been detected").first().waitFor();
    await editor.command("Notifications: Clear All Notifications");
  });

  it("is read from the terminal's selection, and its page links to the source", async () => {
    writeFileSync(file(".pasted"), failure("KeyError: 'selected'"));
    await run("printf '\\033[H\\033[2J\\033[3J'; cat .pasted");
    await editor.command("Terminal: Select All");
    await editor.command("trainlint: Diagnose selection or clipboard");
    await shown("Read the terminal's selection").filter({ hasText: "selected" }).waitFor();
    await editor.screenshot("terminal-selection");
    await editor.page.locator(".detected-link", { hasText: "fit.py:6" }).first().click({ modifiers: ["Control"], force: true });
    await tab("fit.py").waitFor();
    await atLine(6).waitFor();
    await editor.squiggles("error").waitFor();
    await editor.command("Terminal: Kill the Active Terminal Instance");
  });

  it("is read from the clipboard where one word is selected, and is cleared at its line", async () => {
    await editor.open("fit.py");
    await editor.page.keyboard.press("Control+Home");
    await editor.page.keyboard.press("Control+d");
    await editor.page.locator(".statusbar-item", { hasText: "selected)" }).waitFor();
    await editor.page.evaluate((text) => navigator.clipboard.writeText(text), failure("KeyError: 'copied'"));
    await editor.command("trainlint: Diagnose selection or clipboard");
    await shown("Read the clipboard").filter({ hasText: "copied" }).waitFor();
    await editor.firstFix(mark("the clipboard"));
    await editor.screenshot("clear-failure");
    await editor.choose("Clear this failure");
    await gone(mark("the clipboard"));
  });

  it("stays when its log's tab gives way to the source, and goes with the log", async () => {
    writeFileSync(file("one.log"), failure("KeyError: 'logged'"));
    await entry("one.log").click();
    await mark("one.log").click();
    await tab("fit.py").waitFor();
    await gone(tab("one.log"));
    await editor.squiggles("error").waitFor();
    await serverHasCaughtUp();
    assert.equal(await mark("one.log").count(), 1);
    writeFileSync(file("one.log"), `epoch 1\n${failure("KeyError: 'replaced'")}`);
    await mark("one.log").filter({ hasText: "replaced" }).waitFor();
    rmSync(file("one.log"));
    await gone(editor.problem("one.log"));
  });

  it("shows the script that a fix from its log has changed", async () => {
    cpSync(path.join(ROOT, "examples/train.py"), file("train.py"));
    cpSync(path.join(ROOT, "examples/train.log"), file("train.log"));
    await editor.open("train.log");
    await mark("train.log").waitFor();
    await editor.firstFix(editor.problem("amp-no-inf-checks"));
    await editor.page.keyboard.press("Enter");
    await editor.page.locator(".tab.active.dirty", { hasText: "train.py" }).waitFor();
    await editor.screenshot("fix-from-log");
    await editor.command("File: Revert File");
    rmSync(file("train.py"));
    rmSync(file("train.log"));
  });

  it("is prevented by a fix that creates a file, and saves it", async () => {
    await editor.open("probe.py");
    await editor.firstFix(editor.problem("unvalidated-load"));
    await editor.choose("Verify the checksums");
    await shown("from checkpoint_checks import").waitFor();
    await editor.until(() => Promise.resolve(readFileSync(file("checkpoint_checks.py"), "utf8").includes("def checksums_match")), "the new file");
    await editor.command("File: Revert File");
    rmSync(file("checkpoint_checks.py"));
    await editor.command("View: Close All Editors");
  });

  it("from Check workspace stays while the results are clicked through", async () => {
    mkdirSync(file("job"));
    writeFileSync(file("job/workerlog.0"), failure("RuntimeError: Connection closed by peer [10.0.0.2]:4000", "other.py"));
    writeFileSync(file("job/workerlog.1"), failure("KeyError: 'shard'", "other.py"));
    writeFileSync(file("job/last.pt"), "");
    writeFileSync(file("job/loader.py"), LOADER);
    await editor.command("trainlint: Check workspace");
    const rows = editor.page.locator(".markers-panel").getByRole("treeitem", { name: /^(Error|Warning|Info)/ });
    const labels = async (): Promise<string[]> => (await rows.evaluateAll((all) => all.map((row) => row.ariaLabel ?? ""))).sort();
    await editor.problem("workerlog.0").waitFor();
    await editor.problem(WORKERS).waitFor();
    const before = await labels();
    for (const [text, name] of [[WORKERS, "loader.py"], ["lost its connection", "workerlog.0"], ["'shard'", "workerlog.1"], ["is empty", "last.pt"]] as const) {
      await editor.page.mouse.move(0, 0); // a row's hover would cover the next
      await rows.filter({ hasText: text }).first().click();
      await editor.page.locator(".tab.active", { hasText: name }).waitFor();
      if (name === "workerlog.0") {
        await editor.squiggles("info").waitFor();
      }
    }
    await shown("is empty").waitFor();
    await editor.screenshot("verdict");
    assert.deepEqual(await labels(), before);
    assert.match(before.find((label) => label.includes("lost its connection")) ?? "", /^Info/);
    rmSync(file("job/last.pt"));
    await gone(editor.problem("last.pt"));
    await shown("No finding is kept").waitFor();
    rmSync(file("job"), { recursive: true });
    await gone(editor.problem("workerlog"));
    await editor.command("Notifications: Clear All Notifications");
  });

  it("appears in an open log that gives no file events", async () => {
    await entry("runs").click();
    await editor.open("back.log");
    await editor.open("front.log");
    appendFileSync(file("runs/back.log"), failure("KeyError: 'behind'"));
    await mark("back.log").waitFor();
    appendFileSync(file("runs/front.log"), failure("KeyError: 'in front'"));
    await editor.problem("in front").waitFor();
    await shown("Traceback").waitFor();
    await editor.squiggles("error").waitFor();
    await entry("runs").click();
  });

  it("of a real kernel is on its cell's line, and goes when the notebook is closed", async () => {
    writeFileSync(file("book.ipynb"), notebook("# Rates", "rates = {'good': 0.1}", "name = 'kernel'\nrates[name]"));
    execFileSync(PYTHON, ["-c", RUN_NOTEBOOK, file("book.ipynb")], { env: { HOME: editor.home, PATH: path.dirname(PYTHON) }, stdio: "pipe" });
    assert.match(readFileSync(file("book.ipynb"), "utf8"), /"ename": "KeyError"/);
    const error = editor.problem("KeyError: 'kernel'").filter({ hasText: "Ln 2, Col 1" });
    await editor.open("book.ipynb");
    await error.waitFor();
    await editor.command("View: Close All Editors");
    await gone(error);
    await editor.open("book.ipynb");
    await error.waitFor();
    await editor.page.locator(".notebookOverlay .squiggly-error").waitFor();
  });
});
