// A real VS Code (code-server) with the built .vsix installed into an empty profile, driven in Chromium.
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import * as path from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { type Browser, chromium, type Locator, type Page } from "playwright-core";

export const ROOT = path.resolve(__dirname, "../../..");
const SCREENSHOTS = path.join(ROOT, "build", "screenshots");
const CODE_SERVER = process.env.CODE_SERVER ?? path.join(ROOT, ".tools/code-server/bin/code-server");
const PATIENCE_MS = Number(process.env.PATIENCE_MS ?? 90_000);

const SETTINGS = {
  "workbench.startupEditor": "none",
  "workbench.colorTheme": "Default Dark Modern",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "chat.disableAIFeatures": true,
  "editor.minimap.enabled": false,
  "editor.scrollBeyondLastLine": false,
  "editor.stickyScroll.enabled": false,
  "extensions.autoCheckUpdates": false,
  "extensions.ignoreRecommendations": true,
  "files.autoSave": "off",
  "security.workspace.trust.startupPrompt": "never",
  "telemetry.telemetryLevel": "off",
  "terminal.integrated.defaultProfile.linux": "bare",
  "terminal.integrated.profiles.linux": { bare: { path: "/bin/bash" } },
  "terminal.integrated.gpuAcceleration": "off", // so that its text is in the page
  "terminal.integrated.localEchoEnabled": "off",
  "terminal.integrated.stickyScroll.enabled": false,
  "workbench.quickOpen.closeOnFocusLost": false, // or a view that is still opening would close the palette
  "workbench.welcomePage.walkthroughs.openOnInstall": false,
};

// All that is on the editor's PATH. There is no Python.
const PROGRAMS = ["bash", "sh", "cat", "cut", "env", "grep", "ps", "sed", "tr", "uname"];

export interface Options {
  vsix?: string;
  trusted?: boolean;
  settings?: Record<string, unknown>;
}

export class Editor {
  readonly scratch = mkdtempSync(path.join(tmpdir(), "trainlint-"));
  readonly project = path.join(this.scratch, "project");
  readonly home = path.join(this.scratch, "home");
  readonly bin = path.join(this.scratch, "bin");
  page!: Page;
  private server: ChildProcess | undefined;
  private browser: Browser | undefined;

  async start({ vsix = "trainlint.vsix", trusted = true, settings = {} }: Options = {}): Promise<void> {
    const [program, ...entry] = codeServer();
    const profile = [
      ...entry,
      ...["--config", path.join(this.scratch, "config.yaml")],
      ...["--user-data-dir", path.join(this.scratch, "data")],
      ...["--extensions-dir", path.join(this.scratch, "extensions")],
    ];
    // No marketplace, and the project on PYTHONPATH, as researchers have it.
    const env = { EXTENSIONS_GALLERY: "{}", PYTHONPATH: this.project, PATH: this.bin, HOME: this.home, SHELL: "/bin/bash" };
    mkdirSync(this.bin, { recursive: true });
    mkdirSync(this.home, { recursive: true });
    for (const name of program === CODE_SERVER ? [...PROGRAMS, "dirname", "readlink", "node"] : PROGRAMS) {
      const found = (process.env.PATH ?? "").split(path.delimiter).map((folder) => path.join(folder, name)).find(existsSync);
      if (found !== undefined) {
        symlinkSync(found, path.join(this.bin, name));
      }
    }
    // The editor takes its environment from a login shell, to which /etc/profile gives the system's PATH.
    writeFileSync(path.join(this.home, ".bash_profile"), `PATH='${this.bin}'\n`);
    writeFileSync(path.join(this.home, ".bashrc"), "PS1='$ '\n");
    mkdirSync(path.join(this.scratch, "data/User"), { recursive: true });
    writeFileSync(path.join(this.scratch, "data/User/settings.json"), JSON.stringify({ ...SETTINGS, ...settings }));
    execFileSync(program, [...profile, "--install-extension", path.join(ROOT, vsix)], { env });

    const flags = ["--auth=none", "--bind-addr=127.0.0.1:0", "--disable-telemetry", "--disable-update-check"];
    this.server = spawn(program, [...profile, ...flags, ...(trusted ? ["--disable-workspace-trust"] : [])], { env, detached: true });
    process.once("exit", () => this.kill()); // Ctrl-C does not reach a process group of its own
    const address = await listening(this.server);
    this.browser = await chromium.launch({
      executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
      args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
    });
    this.page = await this.browser.newPage({
      viewport: { width: 1280, height: 900 },
      permissions: ["clipboard-read", "clipboard-write"],
    });
    this.page.setDefaultTimeout(PATIENCE_MS);
    await this.load(`${address}?folder=${encodeURIComponent(this.project)}`);
  }

  /** Loads a window, and waits until the extension is active in it: an open palette does not show later commands. */
  async load(address: string): Promise<void> {
    const before = this.activations();
    await this.page.goto(address);
    await this.until(() => this.activations() > before, "the extension's activation");
  }

  /** Each activation creates the file of the extension's output channel. */
  private activations(): number {
    const files = readdirSync(path.join(this.scratch, "data/logs"), { recursive: true, encoding: "utf8" });
    return files.filter((name) => path.basename(name) === "trainlint.log").length;
  }

  async stop(): Promise<void> {
    await this.browser?.close();
    if (this.server !== undefined && this.kill()) {
      await once(this.server, "exit");
    }
    rmSync(this.scratch, { recursive: true, force: true, maxRetries: 5 });
  }

  private kill(): boolean {
    const { pid, exitCode, signalCode } = this.server ?? {};
    return pid !== undefined && exitCode === null && signalCode === null && process.kill(-pid, "SIGKILL");
  }

  /** The language servers that this editor has started: each one's process and its Python. */
  servers(): { pid: number; python: string }[] {
    return readdirSync("/proc")
      .filter((name) => /^\d+$/.test(name))
      .flatMap((pid) => {
        const [python = "", ...rest] = commandLine(pid);
        const ours = rest.includes("server") && rest.some((word) => word.startsWith(this.scratch) && word.endsWith("launch.py"));
        return ours ? [{ pid: Number(pid), python }] : [];
      });
  }

  status(health: string): Locator {
    return this.page.locator(`.statusbar-item[aria-label*="trainlint is ${health}"]`);
  }

  /** For what the page does not show. */
  async until(holds: () => boolean | Promise<boolean>, what = String(holds)): Promise<void> {
    const deadline = Date.now() + PATIENCE_MS;
    while (!(await holds())) {
      if (Date.now() > deadline) {
        throw new Error(`waited in vain for ${what}`);
      }
      await delay(100);
    }
  }

  configure(settings: Record<string, unknown>): void {
    mkdirSync(path.join(this.project, ".vscode"), { recursive: true });
    writeFileSync(path.join(this.project, ".vscode/settings.json"), JSON.stringify(settings));
  }

  async open(name: string): Promise<void> {
    await this.page.locator(".explorer-folders-view").getByRole("treeitem", { name, exact: true }).dblclick();
    const text = this.page.locator(`.monaco-editor.focused[data-uri$="/${encodeURIComponent(name)}"]`);
    await (name.endsWith(".ipynb") ? this.page.locator(".tab.active", { hasText: name }) : text).waitFor();
  }

  async command(title: string): Promise<void> {
    await this.page.keyboard.press("F1");
    await this.page.locator(".quick-input-box input").fill(`>${title}`);
    // A row has highlights only once the list is filtered.
    const filtered = this.page.locator(".quick-input-list .monaco-list-row:has(.highlight)");
    await filtered.filter({ hasText: title }).first().click();
  }

  /** Opens the quick fixes of a problem, by the light bulb, and returns the first. */
  async firstFix(problem: Locator): Promise<Locator> {
    await problem.click();
    await this.command("View: Focus Active Editor Group");
    await this.page.locator(":is(.editor-instance, .notebookOverlay) .monaco-editor.focused").waitFor();
    await this.page.keyboard.press("ArrowLeft");
    await this.page.locator(".monaco-editor .lightBulbWidget, .monaco-editor [class*=gutter-lightbulb]").filter({ visible: true }).first().click();
    const fix = this.page.locator(".action-widget .monaco-list-row.action").first();
    await fix.waitFor();
    return fix;
  }

  /** In the open menu of quick fixes. It takes no click until the pointer has moved, so this goes by the keys. */
  async choose(title: string, picture?: string): Promise<void> {
    const focused = this.page.locator(".action-widget .monaco-list-row.focused");
    await this.until(async () => {
      const isThere = (await focused.innerText()).includes(title);
      if (!isThere) {
        await this.page.keyboard.press("ArrowDown");
      }
      return isThere;
    }, title);
    if (picture !== undefined) {
      await this.picture(picture);
    }
    await this.page.keyboard.press("Enter");
  }

  squiggles(severity: "error" | "warning" | "info"): Locator {
    return this.page.locator(`.editor-instance .squiggly-${severity}`);
  }

  problem(rule: string): Locator {
    return this.page.locator(".markers-panel .monaco-list-row", { hasText: rule }).first();
  }

  notice(text: string): Locator {
    return this.page.locator(".notification-toast", { hasText: text });
  }

  /** In a window with the dark theme. With BOTH_THEMES set, there is a second picture in the light one. */
  async picture(name: string): Promise<void> {
    await this.screenshot(name);
    if (process.env.BOTH_THEMES) {
      this.configure({ "workbench.colorTheme": "Default Light Modern" });
      await this.page.locator(".monaco-workbench.vs").waitFor();
      await this.screenshot(`${name}-light`);
      this.configure({});
      await this.page.locator(".monaco-workbench.vs-dark").waitFor();
    }
  }

  /** Ends a test. One that failed may leave a menu, a dialog or unsaved changes, which would stop the tests after it. */
  async finish(test: { name: string; passed?: boolean }): Promise<void> {
    await this.screenshot(test.name.replace(/\W+/g, "-"));
    if (test.passed === false) {
      await this.page.keyboard.press("Escape");
      for (const name of await this.page.locator(".tab.dirty .label-name").allInnerTexts()) {
        const tab = this.page.locator(".tab.dirty", { hasText: name });
        await tab.click();
        await this.command("File: Revert File");
        await tab.waitFor({ state: "detached" });
      }
    }
  }

  async screenshot(name: string): Promise<void> {
    await this.page.screenshot({ path: path.join(SCREENSHOTS, `${name}.png`), animations: "disabled" });
  }
}

function commandLine(pid: string): string[] {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0");
  } catch {
    return []; // it has ended
  }
}

/** conda's wrapper script breaks on a space in its path, and takes any `node` on the PATH rather than its own. */
function codeServer(): [string, ...string[]] {
  const prefix = path.resolve(CODE_SERVER, "../..");
  const entry = path.join(prefix, "share/code-server/out/node/entry.js");
  return existsSync(entry) ? [path.join(prefix, "bin/node"), entry] : [CODE_SERVER];
}

function listening(server: ChildProcess): Promise<string> {
  return new Promise((resolve, reject) => {
    let output = "";
    const read = (chunk: Buffer): void => {
      output += chunk.toString();
      const address = /listening on (http:\S+)\s/.exec(output)?.[1];
      if (address !== undefined) {
        resolve(address);
      }
    };
    server.stdout?.on("data", read);
    server.stderr?.on("data", read);
    server.on("error", reject);
    server.on("exit", () => {
      reject(new Error(`code-server stopped:\n${output}`));
    });
  });
}
