// Data far larger than the workers' memory, and what the driver and its workers then hold between them.
import { execFileSync } from "node:child_process";
import { HIBANA } from "./engines.ts";
import { ensureInputs } from "./inputs.ts";
import { timedRun } from "./timed-run.ts";

const SAMPLE_EVERY_MS = 200;

/** `expected` is the answer, less its last word: the megabytes spilled. */
const CASES = [
  { name: "sort 2 GB", workload: "largeSort", expected: "20000000 0" },
  { name: "group 10M keys", workload: "manyGroups", expected: "10000000 20000000" },
  { name: "17M keys in one partition", workload: "manyKeys", expected: "17000000" },
];

export async function memory(): Promise<void> {
  const inputs = ensureInputs(["records"], 10);
  const rows: Record<string, object> = {};
  for (const { name, workload, expected } of CASES) {
    let peakMb = 0;
    let sampler: NodeJS.Timeout | undefined;
    const onStart = (pid: number): void => {
      sampler = setInterval(() => {
        peakMb = Math.max(peakMb, residentMb(pid));
      }, SAMPLE_EVERY_MS);
    };
    const request = { workload, inputs, rounds: 1, options: { workerMemoryMb: 256 }, onStart };
    const { answer, lastRoundSeconds } = await timedRun(HIBANA, request).finally(() => clearInterval(sampler));
    if (!answer.startsWith(`${expected} `)) throw new Error(`${name} gave ${answer}, not ${expected}`);
    const spilledMb = Number(answer.slice(expected.length));
    rows[name] = { seconds: Math.round(lastRoundSeconds), "peak resident, MB": peakMb, "spilled, MB": spilledMb };
  }
  console.table(rows);
}

/** Of a process and its children. */
function residentMb(root: number): number {
  const lines = execFileSync("ps", ["-A", "-o", "pid=,ppid=,rss="]).toString().trim().split("\n");
  const processes = lines.map((line) => line.trim().split(/\s+/).map(Number));
  const family = processes.filter(([pid, parent]) => pid === root || parent === root);
  return Math.round(family.reduce((sum, [, , kilobytes]) => sum + kilobytes, 0) / 1024);
}
