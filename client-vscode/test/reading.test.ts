// Writing scripts, launch files and notebooks, and reading a log, in one window of the real editor.
import assert from "node:assert/strict";
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import * as path from "node:path";
import { after, afterEach, before, describe, it } from "node:test";
import type { Locator } from "playwright-core";
import { Editor } from "./editor";
import { notebook, sources } from "./notebook";

const WORKERS = "dataloader-sharing-strategy";
const LOADER = "from torch.utils.data import DataLoader\n\nloader = DataLoader(range(9), num_workers=16)\n";
const MARKUP = "[click](command:workbench.action.quit) <img src=x> **bold** $(zap)";
const FOREIGN = 'img, .codicon-zap, a[data-href^="command:"]';
const LOG = `${"epoch 1 loss 0.5\n".repeat(5)}Traceback (most recent call last):
  File "/job/fit.py", line 9, in <module>
    main()
${'  File "/env/site-packages/torch/nn/modules/module.py", line 5, in _call_impl\n    return forward_call()\n'.repeat(2)}ValueError: ${MARKUP}
`;
const LOAD = "unvalidated-load";
const OOM = "OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB";
const BOOK = notebook(
  "# Training",
  "%matplotlib inline\nfrom torch.utils.data import DataLoader",
  "!nvidia-smi\nloader = DataLoader(range(9), num_workers=16)",
  ["size = 4096\nfit(size)", "OutOfMemoryError      Traceback (most recent call last)", "Cell In[3], line 2\n      1 size = 4096\n----> 2 fit(size)\n", OOM],
);

describe("writing and reading in VS Code", () => {
  const editor = new Editor();
  const file = (name: string): string => path.join(editor.project, name);

  function hover(text: string): Promise<{ words: string; elements: number }> {
    const shown = editor.page.locator(".editor-instance .monaco-hover-content", { hasText: text }).filter({ visible: true });
    return shown.evaluate((one, foreign) => ({ words: one.textContent, elements: one.querySelectorAll(foreign).length }), FOREIGN);
  }

  async function choose(title: string, rule = WORKERS, picture?: string): Promise<void> {
    await editor.firstFix(editor.problem(rule));
    await editor.choose(title, picture);
    await editor.problem(rule).waitFor({ state: "detached" });
  }

  async function saved(name: string): Promise<string> {
    const before = readFileSync(file(name), "utf8");
    await editor.page.keyboard.press("Control+s");
    await editor.until(() => ![before, ""].includes(readFileSync(file(name), "utf8")));
    return readFileSync(file(name), "utf8");
  }

  const line = (text: string): Locator => editor.page.locator(".view-line", { hasText: text }).filter({ visible: true }).first();

  before(async () => {
    mkdirSync(editor.project, { recursive: true });
    writeFileSync(file("one.py"), LOADER);
    writeFileSync(file("two.py"), LOADER);
    writeFileSync(file("run.log"), LOG);
    writeFileSync(file("three.py"), LOADER);
    writeFileSync(file("loads.py"), "import torch\n\na = torch.load('a.pt')\nb = torch.load('b.pt')\n");
    writeFileSync(file("fit.py"), "from steps import main\n\nmain()\n");
    writeFileSync(file("job.sbatch"), "#!/bin/bash\nmodule load cuda\n#SBATCH --gres=gpu:2\npython fit.py\n");
    writeFileSync(file("book.ipynb"), BOOK);
    writeFileSync(file("loads.ipynb"), notebook("# Loads", "import torch", "a = torch.load('a.pt')", "b = torch.load('b.pt')"));
    await editor.start({ settings: { "notebook.codeActionsOnSave": { "notebook.source.fixAll.trainlint": "explicit" } } });
  });
  afterEach((test) => editor.finish(test));
  after(() => editor.stop());

  it("ignores a finding on its line", async () => {
    await editor.open("one.py");
    await editor.command("View: Focus Problems");
    await choose(`Ignore ${WORKERS} on this line`);
    await editor.page.keyboard.press("Control+s");
    await editor.until(() => readFileSync(file("one.py"), "utf8").endsWith(`16)  # trainlint: ignore[${WORKERS}]\n`));
  });

  it("explains a rule on hover, and ignores it in a file", async () => {
    await editor.open("three.py");
    await editor.squiggles("warning").hover({ force: true });
    assert.match((await hover("(trainlint)")).words, /Wrong[^]*Right/);
    await editor.picture("script-hover");
    await editor.page.keyboard.press("Escape");
    await choose(`Ignore ${WORKERS} in this file`, WORKERS, "actions");
    assert.equal(await saved("three.py"), `# trainlint: ignore-file[${WORKERS}]\n${LOADER}`);
  });

  it("fixes all that is safe", async () => {
    await editor.open("loads.py");
    await editor.problem(LOAD).waitFor();
    await editor.command("Fix All");
    await editor.problem(LOAD).waitFor({ state: "detached" });
    assert.match(await saved("loads.py"), /\ntry:\n +a = torch\.load[^]*\ntry:\n +b = torch\.load/);
  });

  it("fixes a launch file", async () => {
    await editor.open("job.sbatch");
    await editor.firstFix(editor.problem("launch-sbatch-ignored"));
    await editor.picture("launch");
    await editor.page.keyboard.press("Enter");
    await editor.problem("launch-sbatch-ignored").waitFor({ state: "detached" });
    assert.match(await saved("job.sbatch"), /#SBATCH.*\nmodule load/);
  });

  it("checks a notebook's cells as one program, and its fix lands in another cell", async () => {
    await editor.open("book.ipynb");
    await editor.problem("cuda-oom").filter({ hasText: "Ln 2, Col 1" }).waitFor();
    await editor.problem(WORKERS).filter({ hasText: "Ln 2," }).waitFor();
    await editor.picture("notebook");
    await choose("Set the sharing strategy", WORKERS, "notebook-fix");
    const [, imports, use] = sources(await saved("book.ipynb"));
    assert.match(imports ?? "", /^%matplotlib inline\n[^]*\nimport torch[^]*set_sharing_strategy/);
    assert.equal(use, sources(BOOK)[2]);
  });

  it("drops a cell's error when the cell is edited, and when its output is cleared", async () => {
    const error = editor.problem("cuda-oom");
    // Not by a double click on the problem: that selects its code once more 75 ms later, and a key would replace it.
    await line("size = 4096").click();
    await editor.page.keyboard.type("0");
    await error.waitFor({ state: "detached" });
    await editor.page.keyboard.press("Backspace");
    await error.waitFor();
    await editor.command("Notebook: Clear All Outputs"); // the file on disk still has it
    await error.waitFor({ state: "detached" });
    await saved("book.ipynb");
  });

  it("fixes a whole notebook on saving", async () => {
    await editor.open("loads.ipynb");
    await editor.problem(LOAD).waitFor();
    await line("b.pt").click();
    await editor.page.keyboard.type(" ");
    const [, , ...uses] = sources(await saved("loads.ipynb"));
    assert.deepEqual(uses.map((source) => source.match(/^try:$/gm)?.length), [1, 1]);
    await editor.command("View: Close All Editors");
  });

  it("turns a rule off for the project", async () => {
    await editor.open("two.py");
    await choose(`Turn off ${WORKERS} for the project`);
    const settings = file("trainlint.toml");
    await editor.until(() => existsSync(settings) && readFileSync(settings, "utf8") === `ignore = ["${WORKERS}"]\n`);
  });

  it("jumps from the lens to the cause, whose hover shows markup as text", async () => {
    await editor.open("run.log");
    const lens = editor.page.locator(".codelens-decoration a", { hasText: "Last run:" });
    await lens.filter({ hasText: /<img src=x>\s\*\*bold\*\*/ }).waitFor();
    await lens.click();
    await editor.page.locator(".statusbar-item", { hasText: "Ln 13," }).waitFor();
    await editor.command("Show or Focus Hover");
    const { words, elements } = await hover("What to try");
    await editor.picture("log-hover");
    assert.equal(words.split("What to try").length, 2);
    assert.ok(words.includes(MARKUP), words);
    assert.equal(elements, 0);
    await editor.page.keyboard.press("Escape");
  });

  it("outlines a log's runs as it grows", async () => {
    appendFileSync(file("run.log"), `${"epoch 1 loss 0.5\n".repeat(3)}Traceback (most recent call last):\n  File "a.py", line 1, in <module>\n${OOM}\n`);
    await editor.page.locator(".codelens-decoration a", { hasText: "GPU" }).waitFor();
    await editor.command("Explorer: Focus on Outline View");
    for (const name of [/^Run 1/, /^Run 2/, /GPU ran out of memory/]) {
      await editor.page.locator(".outline-tree").getByRole("treeitem", { name }).waitFor();
    }
  });

  it("folds a log's noise, and links its frame to the line that it has now", async () => {
    await line("Traceback").click();
    await editor.command("Fold All");
    await line("forward_call").waitFor({ state: "detached" });
    await line("main()").waitFor();
    await editor.picture("log-folded");
    // With Control held, VS Code draws the link anew under the pointer, which fails the check of what was hit.
    await editor.page.locator(".detected-link", { hasText: "fit.py" }).first().click({ modifiers: ["Control"], force: true });
    await editor.page.locator(".tab.active", { hasText: "fit.py" }).waitFor();
    await editor.page.locator(".statusbar-item", { hasText: "Ln 3," }).waitFor();
  });

  it("takes the lens away when its cause is turned off", async () => {
    await editor.open("run.log");
    const lens = editor.page.locator(".codelens-decoration a", { hasText: "GPU" });
    await lens.waitFor();
    editor.configure({ "trainlint.ignore": ["cuda-oom"] });
    await lens.waitFor({ state: "detached" });
  });
});
