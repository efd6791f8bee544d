// Diagnoses on request and from the terminal, in the real editor with a light theme.
import assert from "node:assert/strict";
import { appendFileSync, cpSync, existsSync, mkdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import * as path from "node:path";
import { after, afterEach, before, describe, it } from "node:test";
import type { Locator } from "playwright-core";
import { Editor, ROOT } from "./editor";

const CAUSE = "amp-no-inf-checks";
const LOG = readFileSync(path.join(ROOT, "examples/train.log"), "utf8");
const TOKEN = `hf_${"a1B2".repeat(8)}`;
const MARKUP = "[click](command:workbench.action.quit) <img src=x> **bold**";

// Stands in for a training run: it prints a file, and then fails at once or waits to be interrupted.
const TORCHRUN = `#!/bin/bash
case "$1" in
  train.py) cat .outputs/train ;;
  wait) trap 'exit 1' INT; cat .outputs/unseen; echo waiting; read -r ;;
  *) cat ".outputs/$1" ;;
esac
exit 1
`;

function failure(message: string): string {
  return `Traceback (most recent call last):\n  File "/home/ann/fit.py", line 3, in <module>\n    fit()\nValueError: ${message}\n`;
}

describe("a diagnosis in VS Code", () => {
  const editor = new Editor();
  const file = (name: string): string => path.join(editor.project, name);
  const shown = (text: string): Locator => editor.page.locator(".editor-instance .view-lines", { hasText: text });
  const clipboard = (): Promise<string> => editor.page.evaluate(() => navigator.clipboard.readText());
  const terminal = (): Locator => editor.page.locator(".terminal-wrapper.active .xterm-rows");
  let commands = 0;

  /** Notices fade, but stay in their list, which closes whenever its last one goes. */
  async function notice(text: string | RegExp): Promise<Locator> {
    const list = editor.page.locator(".notifications-center.visible");
    const row = list.locator(".monaco-list-row", { hasText: text });
    await editor.until(async () => {
      if (!(await list.isVisible())) {
        await editor.command("Notifications: Show Notifications");
      }
      return (await row.count()) > 0;
    }, String(text));
    return row;
  }

  async function type(commandLine: string): Promise<void> {
    await editor.page.locator(".terminal-wrapper.active .xterm-screen").click({ position: { x: 200, y: 10 } });
    await editor.page.keyboard.type(`${commandLine}\n`);
    commands++;
  }

  /** The prompt counts the commands that have ended. */
  async function prompt(): Promise<void> {
    await terminal().filter({ hasText: `[${String(commands + 1)}]$` }).waitFor();
  }

  async function run(commandLine: string): Promise<void> {
    await type(commandLine);
    await prompt();
  }

  /** The output of a run this short may not reach the extension, whose notice then offers to fetch it. */
  async function fail(commandLine: string, text: string): Promise<Locator> {
    await run(commandLine);
    const first = await notice(new RegExp(`${text.replace(/\W/g, "\\$&")}|did not capture`));
    const offer = first.getByRole("button", { name: "Copy and diagnose it" });
    if (await offer.isVisible()) {
      await offer.click();
    }
    return notice(text);
  }

  before(async () => {
    mkdirSync(file(".outputs"), { recursive: true });
    mkdirSync(file("job"));
    cpSync(path.join(ROOT, "examples/train.py"), file("train.py"));
    writeFileSync(file("job/workerlog.0"), LOG);
    writeFileSync(file("notes.txt"), failure(`the selected one, ${TOKEN}`));
    writeFileSync(file(".outputs/train"), LOG);
    writeFileSync(file(".outputs/unseen"), failure("unseen"));
    writeFileSync(file(".outputs/markup"), failure(`\x1b[31m${MARKUP}\x1b[0m`));
    writeFileSync(file(".outputs/last"), failure("the last one"));
    editor.configure({ "files.exclude": { ".*": true } });
    await editor.start({ settings: { "workbench.colorTheme": "Default Light Modern" } });
    writeFileSync(path.join(editor.bin, "torchrun"), TORCHRUN, { mode: 0o755 });
    writeFileSync(path.join(editor.home, ".bashrc"), "PS1='[\\#]$ '\n");
    await editor.page.locator(".explorer-folders-view").getByRole("treeitem", { name: "train.py" }).waitFor();
  });
  afterEach(async (test) => {
    await editor.finish(test);
    await editor.command("Notifications: Clear All Notifications");
    await editor.command("View: Close All Editors");
    await editor.command("trainlint: Clear findings of closed files");
  });
  after(() => editor.stop());

  it("starts no server until one is needed", async () => {
    await editor.command("trainlint: Copy diagnosis");
    await notice("There is no diagnosis to copy");
    assert.deepEqual(editor.servers(), []);
  });

  it("gives the cause of a run that fails in the terminal, and leads to its line", async () => {
    await editor.command("Terminal: Create New Terminal");
    await prompt();
    const button = (await fail("torchrun train.py", "before the new head")).getByRole("button", { name: "Go to source" });
    await button.click();
    const line = readFileSync(file("train.py"), "utf8").split("\n").findIndex((text) => text.includes("scaler.step"));
    await editor.page.locator(".statusbar-item", { hasText: `Ln ${String(line + 1)}, Col 1` }).waitFor();
    await editor.squiggles("error").waitFor();
    await fail("torchrun train.py", "before the new head");
    await editor.screenshot("terminal");
  });

  it("says nothing after Ctrl-C, and shows a run's markup as text", async () => {
    await type("torchrun wait");
    await terminal().filter({ hasText: "waiting" }).waitFor();
    await editor.page.keyboard.press("Control+c");
    await prompt();
    const row = await fail("torchrun markup", "command:workbench.action.quit) <img src=x> **bold**");
    assert.equal(await row.locator(".notification-list-item-message *:not(span)").count(), 0);
    assert.equal(await editor.page.locator(".notifications-center .monaco-list-row", { hasText: "unseen" }).count(), 0);
    await row.getByRole("button", { name: "Details" }).click();
    await shown("<img src=x>").waitFor();
  });

  it("leaves the terminal alone when that is turned off", async () => {
    // The server's complaint shows that the settings have reached the extension.
    editor.configure({ "trainlint.terminal.enabled": false, "trainlint.ignore": ["turned-off"] });
    await notice("turned-off");
    await run("torchrun unseen");
    editor.configure({ "trainlint.ignore": ["turned-on"] });
    await notice("turned-on");
    await fail("torchrun last", "the last one");
    assert.equal(await editor.page.locator(".notifications-center .monaco-list-row", { hasText: "unseen" }).count(), 0);
    editor.configure({});
  });

  it("diagnoses the terminal's last output on request", async () => {
    await run("cat .outputs/unseen");
    await editor.command("trainlint: Copy and diagnose the terminal's last output");
    await notice("ValueError: unseen");
    await editor.command("View: Focus Problems");
  });

  it("diagnoses a selection, and copies that with its secrets masked", async () => {
    await editor.open("notes.txt");
    await editor.page.keyboard.press("Control+a");
    await editor.command("trainlint: Diagnose selection or clipboard");
    await shown("<selection>:4: error").waitFor();
    await editor.command("trainlint: Copy diagnosis");
    await editor.until(async () => (await clipboard()).startsWith("**trainlint"));
    assert.match(await clipboard(), /~\/fit\.py:3[^]*the selected one, \*\*\*/);
    assert.doesNotMatch(await clipboard(), /hf_|\/ann/);
  });

  it("diagnoses the clipboard", async () => {
    await editor.page.evaluate((text) => navigator.clipboard.writeText(text), LOG);
    await editor.command("trainlint: Diagnose selection or clipboard");
    await shown(`error [${CAUSE}]`).filter({ hasText: "<clipboard>" }).waitFor();
  });

  it("diagnoses a folder from the Explorer's menu", async () => {
    await editor.page.locator(".explorer-folders-view").getByRole("treeitem", { name: "job" }).click({ button: "right" });
    const entry = editor.page.getByRole("menuitem", { name: "Diagnose file or folder" });
    await entry.hover();
    await entry.press("Enter");
    await shown("job/workerlog.0:").waitFor();
    await editor.problem(CAUSE).waitFor();
    await editor.screenshot("folder");
    await editor.command("trainlint: Clear findings of closed files");
    await editor.problem(CAUSE).waitFor({ state: "detached" });
  });

  it("checks the workspace from the status item, and can be cancelled", async () => {
    writeFileSync(file("job/endless.log"), "step 1\n".repeat(20_000));
    truncateSync(file("job/endless.log"), 2 ** 40); // a hole, which takes no room
    await editor.status("running").click();
    await editor.page.locator(".quick-input-list .monaco-list-row", { hasText: "Check workspace" }).click();
    const progress = await notice("logs (");
    await editor.screenshot("progress");
    await progress.getByRole("button", { name: "Cancel" }).click();
    await progress.waitFor({ state: "detached" });
    rmSync(file("job/endless.log"));
    await editor.command("trainlint: Check workspace");
    await editor.problem(CAUSE).waitFor();
    await notice("Checked 2 files");
    await editor.command("trainlint: Clear findings of closed files");
    await editor.problem(CAUSE).waitFor({ state: "detached" });
  });

  it("follows a log of over 50 MB on disk", async () => {
    const steps = 270_000;
    writeFileSync(file("large.log"), `step 1 ${"-".repeat(192)}\n`.repeat(steps) + failure("at the very end"));
    await editor.page.locator(".explorer-folders-view").getByRole("treeitem", { name: "large.log" }).click();
    await editor.problem("at the very end").filter({ hasText: `Ln ${String(steps + 4)},` }).waitFor();
    await notice("at the very end");
    appendFileSync(file("large.log"), `step 1\n${failure("in the next run")}`);
    await editor.problem("in the next run").filter({ hasText: `Ln ${String(steps + 9)},` }).waitFor();
    await (await notice("in the next run")).getByRole("button", { name: "Details" }).click();
    await shown("/home/ann/fit.py:3").waitFor();
    await editor.screenshot("large-log");
    await editor.command("trainlint: Clear findings of closed files");
    await editor.problem("at the very end").waitFor({ state: "detached" });
  });

  it("opens the examples from the walkthrough", async () => {
    await editor.command("Welcome: Open Walkthrough...");
    await editor.page.locator(".quick-input-list .monaco-list-row", { hasText: "Get started with trainlint" }).click();
    const button = editor.page.getByRole("button", { name: "Open the example script" });
    await button.waitFor();
    await editor.screenshot("walkthrough");
    await button.click();
    await editor.problem("scaler-frozen-params").waitFor();
    await editor.command("View: Close All Editors");
    await editor.command("trainlint: Open the example log");
    await shown("Traceback").waitFor();
    await editor.problem(CAUSE).waitFor();
    assert.equal(existsSync(file("train.log")), false);
  });

  it("keeps each folder's settings apart in a workspace of two", async () => {
    const folders = ["strict", "lax"];
    for (const name of folders) {
      mkdirSync(path.join(editor.scratch, name, ".vscode"), { recursive: true });
      writeFileSync(path.join(editor.scratch, name, `${name}.py`), "import torch\ntorch.load('a.pt')\n");
    }
    writeFileSync(path.join(editor.scratch, "lax/.vscode/settings.json"), '{"trainlint.ignore": ["unvalidated-load"]}');
    const workspace = path.join(editor.scratch, "two.code-workspace");
    writeFileSync(workspace, JSON.stringify({ folders: folders.map((name) => ({ path: name })) }));
    await editor.load(editor.page.url().replace(/\?.*/, `?workspace=${encodeURIComponent(workspace)}`));
    await editor.page.locator(".explorer-folders-view").getByRole("treeitem", { name: "lax" }).first().waitFor();
    await editor.command("trainlint: Check workspace");
    await notice("Checked 2 files: 1 note");
    await editor.problem("strict.py").waitFor();
  });
});
