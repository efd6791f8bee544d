// Hover, the actions that silence a finding, and a log's lens, in the real editor.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import * as path from "node:path";
import { after, afterEach, before, describe, it } from "node:test";
import { Editor } from "./editor";

const WORKERS = "dataloader-sharing-strategy";
const LOADER = "from torch.utils.data import DataLoader\n\nloader = DataLoader(range(9), num_workers=16)\n";
const MARKUP = "[click](command:workbench.action.quit) <img src=x> **bold** $(zap)";
const FOREIGN = 'img, .codicon, a:not([data-href^="https://pytorch.org/"])'; // the advice has a link of its own
const LOG = `${"epoch 1 loss 0.5\n".repeat(5)}Traceback (most recent call last):
  File "/job/train.py", line 9, in <module>
    main()
ValueError: ${MARKUP}
`;

describe("reading and silencing findings in VS Code", () => {
  const editor = new Editor();
  const file = (name: string): string => path.join(editor.project, name);

  /** The hover at the cursor. It goes whenever the findings are published again. */
  async function hover(text: string): Promise<{ words: string; elements: number }> {
    const shown = editor.page.locator(".monaco-hover .markdown-hover", { hasText: text });
    let seen: { words: string; elements: number } | undefined;
    await editor.until(async () => {
      await editor.command("Show or Focus Hover");
      seen = await shown
        .evaluate((one, foreign) => ({ words: one.textContent, elements: one.querySelectorAll(foreign).length }), FOREIGN, {
          timeout: 5_000,
        })
        .catch(() => undefined);
      return seen !== undefined;
    });
    assert.ok(seen);
    return seen;
  }

  /** The menu takes no click until the pointer has moved, so this goes by the keys. */
  async function choose(title: string): Promise<void> {
    await editor.firstFix(editor.problem(WORKERS));
    const focused = editor.page.locator(".action-widget .monaco-list-row.focused");
    await editor.until(async () => {
      await editor.page.keyboard.press("ArrowDown");
      return (await focused.innerText()).includes(title);
    }, title);
    await editor.page.keyboard.press("Enter");
    await editor.problem(WORKERS).waitFor({ state: "detached" });
  }

  before(async () => {
    mkdirSync(editor.project, { recursive: true });
    writeFileSync(file("one.py"), LOADER);
    writeFileSync(file("two.py"), LOADER);
    writeFileSync(file("run.log"), LOG);
    await editor.start();
  });
  afterEach((test) => editor.screenshot(test.name.replace(/\W+/g, "-")));
  after(() => editor.stop());

  it("ignores a finding on its line", async () => {
    await editor.open("one.py");
    await editor.command("View: Focus Problems");
    await choose(`Ignore ${WORKERS} on this line`);
    await editor.page.keyboard.press("Control+s");
    await editor.until(() => readFileSync(file("one.py"), "utf8").endsWith(`16)  # trainlint: ignore[${WORKERS}]\n`));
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
    assert.match(await lens.innerText(), /<img src=x> \*\*bold\*\*/);
    const arrived = editor.page.locator(".statusbar-item", { hasText: "Ln 9," });
    await editor.until(async () => {
      await lens.click();
      return arrived.waitFor({ timeout: 5_000 }).then(() => true, () => false);
    });
    const { words, elements } = await hover("(trainlint)");
    assert.ok(words.includes(MARKUP), words);
    assert.equal(elements, 0);
  });
});
