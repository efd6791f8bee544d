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
const INTERRUPTED = /\^C(?![A-Za-z])|\^CTraceback|\bKeyboardInterrupt\s*$|got signal: 2\b/m;
// eslint-disable-next-line no-control-regex
const ESCAPES = /\x1b(\][^\x07\x1b\n]*(\x07|\x1b\\)|\[[0-?]*[ -/]*[@-~])/g;

export function isRun(commandLine: string): boolean {
  return commandLine.split(/[;&|()]|(?<!\\)\n/).some((command) => {
    const words = command.match(/(?:"[^"]*"|'[^']*'|\\\n|[^\s"'])+/g) ?? [];
    const [first = "", ...rest] = words
      .filter((word) => !/^(\w+=|\\\n$)/.test(word))
      .map((word) => word.replace(/["']/g, "").replace(/.*[\\/]/s, ""));
    return LAUNCHER.test(first) || (WRAPPER.test(first) && rest.some((word) => LAUNCHER.test(word)));
  });
}

export function hasFailed(commandLine: string, exitCode: number | undefined, output: string): boolean {
  if (exitCode === undefined || INTERRUPTED_CODES.includes(exitCode) || INTERRUPTED.test(output)) {
    return false;
  }
  // After `| tee`, the status is that of tee.
  return exitCode !== 0 || (/\|&?\s*tee\b/.test(commandLine) && output.includes("Traceback (most recent call last)"));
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
