import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createReadStream, mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { EngineCommand } from "./engines.ts";
import { BENCH_FOLDER } from "./inputs.ts";

export interface RunRequest {
  readonly workload: string;
  readonly inputs: string;
  readonly rounds: number;
  /** Hibana's `createContext` options, or what an SQL engine is to run. */
  readonly options?: object;
  /** The answer of a program that saves its result. By default it is a hash of the files' bytes. */
  readonly digestOfSaved?: (folder: string) => Promise<string>;
  readonly onStart?: (pid: number) => void;
}

export interface Timing {
  readonly lastRoundSeconds: number;
  /** From the start of the process. */
  readonly firstAnswerSeconds: number;
  readonly answer: string;
}

/** Runs a program in a process of its own, and times it from outside by the lines that it prints. */
export async function timedRun({ argv, env }: EngineCommand, request: RunRequest): Promise<Timing> {
  const { workload, inputs, rounds, options, onStart, digestOfSaved = digestOfParts } = request;
  mkdirSync(BENCH_FOLDER, { recursive: true });
  const output = mkdtempSync(join(BENCH_FOLDER, "output-"));
  const args = [
    ...argv.slice(1),
    workload,
    inputs,
    output,
    String(rounds),
    ...(options ? [JSON.stringify(options)] : []),
  ];
  const startedAtMs = performance.now();
  const child = spawn(argv[0], args, { env: { ...process.env, ...env }, stdio: ["ignore", "pipe", "pipe"] });
  const ended = Promise.all([once(child, "close"), child.stderr.toArray()]);
  onStart?.(child.pid as number);
  try {
    const seconds: number[] = [];
    let answer = "";
    for await (const line of createInterface(child.stdout)) {
      if (line !== "ready" && !line.startsWith("answer ")) continue;
      seconds.push((performance.now() - startedAtMs) / 1000);
      answer = line.slice("answer ".length);
    }
    const [[status], stderr] = await ended;
    if (status !== 0) throw new Error(`${argv[0]} failed on ${workload}:\n${stderr.join("").slice(-3000)}`);
    return {
      lastRoundSeconds: seconds[rounds] - seconds[rounds - 1],
      firstAnswerSeconds: seconds[1],
      answer: answer === "saved" ? await digestOfSaved(join(output, String(rounds - 1))) : answer,
    };
  } finally {
    rmSync(output, { recursive: true, force: true });
  }
}

async function digestOfParts(folder: string): Promise<string> {
  const hash = createHash("sha1");
  for (const name of readdirSync(folder)
    .filter((each) => each.startsWith("part-"))
    .sort()) {
    for await (const chunk of createReadStream(join(folder, name))) hash.update(chunk);
  }
  return hash.digest("hex").slice(0, 12);
}
