import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readFile, rm, symlink } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { runQuietly } from "./commands.ts";

const LOCK_FILE = fileURLToPath(new URL("requirements.txt", import.meta.url));
const PYTHON_IN_ENVIRONMENT = "env/bin/python";
const SUITABLE_PYTHON = "import ensurepip, sys; sys.exit(sys.version_info < (3, 12))";

/** Returns a Python that has the locked packages, installing them in the user's cache the first time. */
export async function lockedPython(stop: AbortSignal): Promise<string> {
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "hibana");
  const lockHash = createHash("sha256").update(await readFile(LOCK_FILE));
  const link = join(cache, `localstack-${lockHash.digest("hex").slice(0, 16)}`);
  const python = join(link, PYTHON_IN_ENVIRONMENT);
  if (existsSync(python)) return python;

  // A link that is here now leads to an environment whose base Python has been uninstalled.
  await rm(link, { force: true });
  await mkdir(cache, { recursive: true });
  console.error(`Installing LocalStack in ${link}. This happens once.`);

  // Each run installs in its own folder and the first to finish links it, so none sees half an installation.
  const folder = await mkdtemp(`${link}-`);
  try {
    await runQuietly(commandToCreate(join(folder, "env")), stop);
    // These two, which are plain Python, have no wheel.
    const wheels = ["--only-binary=:all:", "--no-binary=crontab,jsonpath-rw"];
    const install = ["-m", "pip", "install", "--require-hashes", ...wheels, "-r", LOCK_FILE];
    await runQuietly([join(folder, PYTHON_IN_ENVIRONMENT), ...install], stop);
    await symlink(folder, link);
  } catch (error) {
    await rm(folder, { recursive: true, force: true });
    if (!existsSync(python)) throw error;
  }
  return python;
}

function commandToCreate(environment: string): string[] {
  const python = ["python3.13", "python3.12", "python3"].find((name) => succeeds(name, "-c", SUITABLE_PYTHON));
  if (python) return [python, "-m", "venv", environment];
  if (succeeds("micromamba", "--version")) {
    const packages = ["--override-channels", "--channel", "conda-forge", "python=3.13", "pip"];
    return ["micromamba", "create", "--yes", "--prefix", environment, ...packages];
  }
  if (succeeds("uv", "--version")) return ["uv", "venv", "--seed", "--python", "3.13", environment];
  throw new Error(
    "LocalStack needs Python 3.12 or later with its venv module, and PATH has none. " +
      "Install one, or install micromamba or uv, which can fetch it.",
  );
}

function succeeds(program: string, ...args: string[]): boolean {
  return spawnSync(program, args, { stdio: "ignore" }).status === 0;
}
