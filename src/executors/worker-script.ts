import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { HibanaError } from "../core/errors.ts";
import { WORKER_FILES } from "../plan/process-messages.ts";

const SCRIPT = WORKER_FILES.bundle;

/** The program that a driver's processes run. The driver may have been bundled, and moved away from the package. */
export function workerScript(): string {
  // `import.meta` is empty in a CommonJS bundle.
  const thisFile = import.meta.url ? fileURLToPath(import.meta.url) : __filename;
  const beside = join(dirname(thisFile), SCRIPT);
  const script = installedNear(thisFile) ?? (existsSync(beside) ? beside : installedNear(join(process.cwd(), SCRIPT)));
  if (script) return withLauncher(script);
  const remedy = "Install hibana beside the bundle, or copy that file next to it.";
  throw new HibanaError("NOT_FOUND", `Local workers need Hibana's dist/${SCRIPT}. ${remedy}`);
}

/** A bundle that was copied beside a driver has no launcher. */
function withLauncher(bundle: string): string {
  const launcher = join(dirname(bundle), WORKER_FILES.launcher);
  return existsSync(launcher) ? launcher : bundle;
}

function installedNear(file: string): string | undefined {
  try {
    return join(dirname(createRequire(file).resolve("hibana/package.json")), "dist", SCRIPT);
  } catch {
    return undefined;
  }
}
