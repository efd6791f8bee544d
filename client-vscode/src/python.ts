// Finds a Python that can run the server that the extension carries.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { chmod, readdir, realpath } from "node:fs/promises";
import * as path from "node:path";
import { promisify } from "node:util";

// -I and -S keep out the user's modules and start-up hooks. File names are UTF-8, as they are to the editor.
export const PYTHON_FLAGS = ["-I", "-S", "-X", "utf8"];

const PROBE_TIMEOUT_MS = 60_000;
const WINDOWS = process.platform === "win32";
const NAME = WINDOWS ? /^python3?\.exe$/i : /^python(3(\.(1[1-9]|[2-9]\d))?)?$/;
const CONDAS = ["miniconda3", "anaconda3", "miniforge3", "mambaforge", "micromamba", ".conda"];

export interface Search {
  launcher: string;
  /** The folder of the Python that the extension carries. The universal .vsix has none there. */
  carried: string;
  /** The user's choice. Where there is one, no other is tried. */
  chosen: string;
  env: NodeJS.ProcessEnv;
  home: string;
  /** Folders from which nothing may be run. While there is one, an extension with its own Python runs no other. */
  untrusted: readonly string[];
  report: (line: string) => void;
}

/** The message is for the user. */
export class NoPythonError extends Error {}

export async function findPython(search: Search): Promise<string> {
  const own = path.join(search.carried, WINDOWS ? "python.exe" : "bin/python3");
  const restricted = search.untrusted.length > 0;
  if (existsSync(own) && (search.chosen === "" || restricted)) {
    await chmod(own, 0o755).catch(() => undefined); // a .vsix that was built on Windows has no modes
    const fault = await probe(own, search);
    if (fault === undefined) {
      return own;
    }
    if (restricted) {
      throw new NoPythonError(`trainlint cannot run on its own Python: ${fault}. It tries others only in a trusted folder.`);
    }
    search.report(`${own}: ${fault}`);
  }
  if (search.chosen !== "") {
    const chosen = search.chosen.replace(/^~(?=[\\/])/, () => search.home);
    const fault = await probe(chosen, search);
    if (fault === undefined) {
      return chosen;
    }
    throw new NoPythonError(
      `trainlint cannot run on ${chosen}: ${fault}. Point the setting trainlint.python at a Python of 3.11 or newer, or clear it.`,
    );
  }
  const untrusted = await Promise.all(search.untrusted.map((folder) => realpath(folder).catch(() => folder)));
  const tried = new Set<string>();
  for await (const python of candidates(search)) {
    const real = await realpath(python).catch(() => undefined);
    if (real === undefined || tried.has(real)) {
      continue;
    }
    // A link to a sound Python is not sound in such a folder: a pyvenv.cfg beside it picks the standard library.
    const places = [real, await realpath(path.dirname(python))];
    if (places.some((place) => untrusted.some((folder) => isWithin(place, folder)))) {
      search.report(`${python}: it lies in a folder that is not trusted`);
      continue;
    }
    tried.add(real);
    const fault = await probe(python, search);
    if (fault === undefined) {
      return python;
    }
    search.report(`${python}: ${fault}`);
  }
  throw new NoPythonError(
    "trainlint needs a Python of 3.11 or newer and found none that it can use. " +
      "Install one, for instance with `conda create -n trainlint python=3.12`, or give its path in the setting trainlint.python. " +
      "It need not be the one you train with.",
  );
}

/** What is wrong with this Python, if anything. */
async function probe(python: string, search: Search): Promise<string | undefined> {
  const options = { cwd: path.dirname(search.launcher), env: search.env, timeout: PROBE_TIMEOUT_MS };
  try {
    const { stdout } = await promisify(execFile)(python, [...PYTHON_FLAGS, search.launcher, "--probe"], options);
    return stdout.includes("trainlint can run") ? undefined : "it is not Python";
  } catch (error) {
    const { code, killed, stderr } = error as { code?: unknown; killed?: boolean; stderr?: string };
    if (code === "ENOENT" || code === "EACCES") {
      return code === "ENOENT" ? "there is no such file" : "it is not a program that may be run";
    }
    if (stderr?.includes("Unknown option: -I")) {
      return "Python 2 is older than 3.11";
    }
    return killed ? "it did not answer" : stderr?.trim().split("\n").at(-1) || "it failed to start";
  }
}

/** The PATH first, then where conda, pyenv and uv keep theirs: a remote editor often starts with a bare PATH. */
async function* candidates({ env, home }: Search): AsyncGenerator<string> {
  const onPath = (env.PATH ?? env.Path ?? "").split(path.delimiter).filter((folder) => path.isAbsolute(folder));
  for (const folder of onPath) {
    yield* await pythonsIn(folder);
  }
  const condas = CONDAS.map((name) => path.join(home, name));
  if (env.CONDA_EXE !== undefined && path.isAbsolute(env.CONDA_EXE)) {
    condas.unshift(path.dirname(path.dirname(env.CONDA_EXE)));
  }
  const collections = [
    ...condas.map((conda) => path.join(conda, "envs")),
    path.join(home, ".pyenv", "versions"),
    path.join(home, ".local", "share", "uv", "python"),
    path.join(home, "AppData", "Local", "Programs", "Python"),
  ];
  const prefixes = [path.join(home, ".local"), ...condas];
  for (const collection of collections) {
    prefixes.push(...(await namesIn(collection)).reverse().map((name) => path.join(collection, name)));
  }
  for (const prefix of prefixes) {
    yield* await pythonsIn(WINDOWS ? prefix : path.join(prefix, "bin"));
  }
}

async function pythonsIn(folder: string): Promise<string[]> {
  return (await namesIn(folder)).filter((name) => NAME.test(name)).map((name) => path.join(folder, name));
}

async function namesIn(folder: string): Promise<string[]> {
  const names = await readdir(folder).catch(() => []);
  return names.sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
}

function isWithin(file: string, folder: string): boolean {
  const relative = path.relative(folder, file);
  return relative.split(path.sep)[0] !== ".." && !path.isAbsolute(relative);
}
