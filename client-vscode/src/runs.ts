// Which commands are training runs, how much of their output is kept, and whether one has failed.

export const MAX_OUTPUT_CHARACTERS = 2_000_000;

const LAUNCHER =
  /^(python[\d.]*|py|ipython3?|torchrun|accelerate|deepspeed|fleetrun|horovodrun|colossalai|mpirun|mpiexec|srun|llamafactory-cli|.+\.(py|sh))(\.exe)?$/i;
// These run the command that follows their own options.
const WRAPPER =
  /^(env|time|timeout|nohup|nice|stdbuf|taskset|numactl|sudo|exec|bash|sh|zsh|uv|poetry|pixi|pdm|conda|mamba|micromamba|docker|singularity|apptainer)$/;
// 128 and the number of SIGINT or SIGTSTP, and Windows's STATUS_CONTROL_C_EXIT with and without its sign.
const INTERRUPTED_CODES = [130, 146, 148, 0xc000013a, -0x3ffffec6];
// A launcher that is interrupted exits with 1.
const INTERRUPTED = /\bKeyboardInterrupt\s*$|got signal: 2\b|srun: (sending Ctrl-C|forcing job termination)/m;
// The terminal's echo of the key, as against `Press ^C to stop`. It may stand at the end of a progress bar.
const ECHOED_CTRL_C = /^\^C|(?<![\w:,] )\^C\s*$/gm;
const CRASH = /Traceback \(most recent call last\)|\b\w+Error: |\b(Killed|Segmentation fault|Bus error|Aborted\b(?!!)|core dumped)/;
// These start the program that follows them.
const LAUNCHER_MODULE = /^(torch\.distributed|paddle\.distributed|accelerate|deepspeed|pdb|ipdb|debugpy|cProfile)\b/;
// eslint-disable-next-line no-control-regex
const ESCAPES = /\x1b(\][^\x07\x1b\n]*(\x07|\x1b\\)|\[[0-?]*[ -/]*[@-~])/g;

/** The words of each command in the line that is a run. */
function runsIn(commandLine: string): string[][] {
  const commands = commandLine.split(/[;&|()]|(?<!\\)\n/).map((command) => {
    const words = command.match(/(?:"[^"]*"|'[^']*'|\\\n|[^\s"'])+/g) ?? [];
    return words.filter((word) => !/^(\w+=|\\\n$)/.test(word)).map((word) => word.replace(/["']/g, ""));
  });
  return commands.filter((words) => {
    const [first = "", ...rest] = words.map((word) => word.replace(/.*[\\/]/s, ""));
    return LAUNCHER.test(first) || (WRAPPER.test(first) && rest.some((word) => LAUNCHER.test(word)));
  });
}

export function isRun(commandLine: string): boolean {
  return runsIn(commandLine).length > 0;
}

/** What a newer run must share with an older one to replace it: each run's script, or else its words. */
export function programsOf(commandLine: string): { scripts: string[]; others: string[] } {
  const runs = runsIn(commandLine).filter((words) => !words.includes("--help") && words.at(-1) !== "-h");
  const scripts = runs.map((words) =>
    words.flatMap((word, index) => {
      if (words[index - 1] === "-m") {
        return LAUNCHER_MODULE.test(word) ? [] : [`${word.replaceAll(".", "/")}.py`];
      }
      return /\.(py|sh)$/.test(word) ? [word] : [];
    }).at(0),
  );
  return {
    scripts: scripts.filter((script) => script !== undefined),
    others: runs.filter((_, index) => scripts[index] === undefined).map((words) => words.join(" ")),
  };
}

/** "unsure" is a status of 0 that may be another command's, after an output that looks like a crash. */
export function endOf(commandLine: string, exitCode: number | undefined, output: string): "interrupted" | "failed" | "unsure" | "passed" {
  const echo = [...output.matchAll(ECHOED_CTRL_C)].at(-1);
  const isStopped = INTERRUPTED.test(output) || (echo !== undefined && !CRASH.test(output.slice(echo.index)));
  if (exitCode === undefined || INTERRUPTED_CODES.includes(exitCode) || isStopped) {
    return "interrupted";
  }
  // After `| tee` or `; echo done`, and from a shell script, the status is that of the last command.
  const hidesStatus = /[|;\n]/.test(commandLine) || programsOf(commandLine).scripts.some((script) => script.endsWith(".sh"));
  return exitCode !== 0 ? "failed" : hidesStatus && CRASH.test(output) ? "unsure" : "passed";
}

/** The end of an output. */
export class Tail {
  private kept = "";
  private cut = false;

  get isEmpty(): boolean {
    return this.kept === "";
  }

  add(data: string): void {
    this.kept += data;
    if (this.kept.length > 2 * MAX_OUTPUT_CHARACTERS) {
      this.trim();
    }
  }

  /** In whole lines, without the terminal's escape codes. */
  text(): string {
    this.trim();
    const whole = this.cut ? this.kept.replace(/^[^\r\n]*[\r\n]+/, "") : this.kept;
    return whole.replace(ESCAPES, "").replaceAll("\r\n", "\n");
  }

  private trim(): void {
    this.cut ||= this.kept.length > MAX_OUTPUT_CHARACTERS;
    this.kept = this.kept.slice(-MAX_OUTPUT_CHARACTERS);
  }
}
