// The server's state in the status bar, with a menu behind it. It appears when the server first starts.
import * as vscode from "vscode";
import type { Health } from "./server";

const ICONS: Record<Health, string> = { starting: "loading~spin", running: "check", stopped: "error" };
const MENU = [
  { label: "Check workspace", command: "trainlint.checkWorkspace" },
  { label: "Diagnose selection or clipboard", command: "trainlint.diagnoseSelection" },
  { label: "Copy diagnosis", command: "trainlint.copyDiagnosis" },
  { label: "Clear findings of closed files and past runs", command: "trainlint.clear" },
  { label: "Show output", command: "trainlint.showOutput" },
  { label: "Restart server", command: "trainlint.restart" },
];

export class Status {
  private readonly item = vscode.window.createStatusBarItem("server", vscode.StatusBarAlignment.Right);
  private readonly menu = vscode.commands.registerCommand("trainlint.menu", async () => {
    const choice = await vscode.window.showQuickPick(MENU, { title: "trainlint" });
    if (choice !== undefined) {
      await vscode.commands.executeCommand(choice.command);
    }
  });

  show(health: Health): void {
    this.item.name = "trainlint";
    this.item.command = "trainlint.menu";
    this.item.text = `$(${ICONS[health]}) trainlint`;
    this.item.tooltip = `trainlint is ${health}`;
    this.item.backgroundColor = health === "stopped" ? new vscode.ThemeColor("statusBarItem.errorBackground") : undefined;
    this.item.show();
  }

  dispose(): void {
    this.item.dispose();
    this.menu.dispose();
  }
}
