import { type ChildProcess, type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";

const GRACE_MS = 10_000;

/** The status that a shell reports for a process ended by this signal. */
export function statusOfSignal(signal: NodeJS.Signals): number {
  return 128 + constants.signals[signal];
}

/** Waits for a child's exit status. `stop` asks the child to end, and insists after a grace period. */
export async function exitStatus(child: ChildProcess, stop: AbortSignal): Promise<number> {
  const end = (): void => {
    child.kill(stop.reason === "SIGINT" ? "SIGINT" : "SIGTERM");
    setTimeout(() => child.kill("SIGKILL"), GRACE_MS).unref();
  };
  stop.addEventListener("abort", end);
  try {
    const [status, signal] = await once(child, "exit");
    return status ?? statusOfSignal(signal);
  } finally {
    stop.removeEventListener("abort", end);
  }
}

/** Runs a set-up step, whose output matters only if it fails. */
export async function runQuietly(command: string[], stop: AbortSignal, options: SpawnOptions = {}): Promise<void> {
  stop.throwIfAborted();
  const child = spawn(command[0], command.slice(1), { ...options, stdio: ["ignore", "pipe", "pipe"] });
  const output: Buffer[] = [];
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => output.push(chunk));

  const status = await exitStatus(child, stop);
  if (status !== 0) throw new Error(`${command.join(" ")} ended with status ${status}:\n${Buffer.concat(output)}`);
}
