// A real VS Code (code-server) with the built .vsix installed into an empty profile, driven in Chromium.
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import * as path from "node:path";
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
  "security.workspace.trust.enabled": false,
  "telemetry.telemetryLevel": "off",
};

export class Editor {
  readonly scratch = mkdtempSync(path.join(tmpdir(), "trainlint-"));
  readonly project = path.join(this.scratch, "project");
  page!: Page;
  private server: ChildProcess | undefined;
  private browser: Browser | undefined;

  async start(): Promise<void> {
    const [program, ...entry] = codeServer();
    const profile = [
      ...entry,
      ...["--config", path.join(this.scratch, "config.yaml")],
      ...["--user-data-dir", path.join(this.scratch, "data")],
      ...["--extensions-dir", path.join(this.scratch, "extensions")],
    ];
    // No marketplace, and the project on PYTHONPATH, as researchers have it.
    const env = { ...process.env, EXTENSIONS_GALLERY: "{}", PYTHONPATH: this.project };
    mkdirSync(path.join(this.scratch, "data/User"), { recursive: true });
    writeFileSync(path.join(this.scratch, "data/User/settings.json"), JSON.stringify(SETTINGS));
    execFileSync(program, [...profile, "--install-extension", path.join(ROOT, "trainlint.vsix")], { env });

    const flags = ["--auth=none", "--bind-addr=127.0.0.1:0", "--disable-telemetry", "--disable-update-check"];
    this.server = spawn(program, [...profile, ...flags, "--disable-workspace-trust"], { env, detached: true });
    process.once("exit", () => this.kill()); // Ctrl-C does not reach a process group of its own
    const address = await listening(this.server);
    this.browser = await chromium.launch({
      executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
      args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
    });
    this.page = await this.browser.newPage({ viewport: { width: 1280, height: 900 } });
    this.page.setDefaultTimeout(PATIENCE_MS);
    await this.page.goto(`${address}?folder=${encodeURIComponent(this.project)}`);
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

  configure(settings: Record<string, unknown>): void {
    mkdirSync(path.join(this.project, ".vscode"), { recursive: true });
    writeFileSync(path.join(this.project, ".vscode/settings.json"), JSON.stringify(settings));
  }

  async open(name: string): Promise<void> {
    await this.page.locator(".explorer-folders-view").getByRole("treeitem", { name, exact: true }).dblclick();
    await this.page.locator(`.monaco-editor.focused[data-uri$="/${encodeURIComponent(name)}"]`).waitFor();
  }

  async command(title: string): Promise<void> {
    await this.page.keyboard.press("F1");
    await this.page.locator(".quick-input-box input").fill(`>${title}`);
    await this.page.locator(".quick-input-list .monaco-list-row", { hasText: title }).first().click();
  }

  /** Opens the quick fixes of a problem, by the light bulb, and returns the first. */
  async firstFix(problem: Locator): Promise<Locator> {
    await problem.click();
    await this.command("View: Focus Active Editor Group");
    await this.page.locator(".editor-instance .monaco-editor.focused").waitFor();
    await this.page.keyboard.press("ArrowLeft");
    await this.page.locator(".monaco-editor .lightBulbWidget, .monaco-editor [class*=gutter-lightbulb]").first().click();
    const fix = this.page.locator(".action-widget .monaco-list-row.action").first();
    await fix.waitFor();
    return fix;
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

  async screenshot(name: string): Promise<void> {
    await this.page.screenshot({ path: path.join(SCREENSHOTS, `${name}.png`), animations: "disabled" });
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
