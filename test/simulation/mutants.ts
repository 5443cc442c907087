import { readFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import type { explore } from "./simulate.ts";

/** A fault, as text to replace in one of the scheduler's files. */
export interface Mutant {
  readonly name: string;
  readonly file: string;
  readonly from: string;
  readonly to: string;
}

const mutant = (name: string, file: string, from: string, to: string): Mutant => ({ name, file, from, to });

export const MUTANTS: readonly Mutant[] = [
  mutant("ignores a changed map output", "output-table", "return differs && this.recordsChanged()", "return false"),
  mutant("rolls back only one stage", "output-set", "if (reader) changed.add(reader);", "reader?.rollBack();"),
  mutant("commits an attempt that read old records", "scheduler", "!isCurrent(reading) || ", ""),
  mutant("adds to delivered results after a change", "output-table", "||= this.delivered", "= false"),
  mutant("keeps a block of old records", "attempt-inputs", "blocks.madeFrom(reading);", ""),
  mutant("continues in a recomputed block", "attempt-inputs", " || this.unrepeatableBlock(from.node) !== blockId", ""),
  mutant("stores a block from half way", "attempt-inputs", "({ keep }) => !keep", "() => true"),
  mutant("drops a continued task's earlier pieces", "scheduler", "...(progress?.pieces ?? []), ", ""),
  mutant("recomputes a random block to avoid a wait", "task-plan", " || node.isUnrepeatable", ""),
  mutant("computes a random block twice at once", "demand", " && !this.makers.holdsBack(work, plan)", ""),
  mutant("stores an RDD that was unpersisted", "output-table", "= !isPersisted;", "= false;"),
  mutant("reads coarse buckets unfiltered", "shuffle-blocks", "buckets % ranges !== 0", "false"),
  mutant("never forgets a lost map output", "scheduler", "inputs.forgetMissing(outcome.missing)", "void 0"),
  mutant("never wakes a task that backs off", "scheduler", "this.#wakeRested();", ""),
  mutant("gives up an attempt early", "retry-policy", "++failures.task < maxAttempts)", "++failures.task < 1)"),
  mutant("retries an error for ever", "retry-policy", "++failures.task < maxAttempts)", "true)"),
  mutant("leaves cancelled launches running", "scheduler", "if (!needed)", "if (false)"),
  mutant("shares an invocation between requests", "shared-invocations", "work?.owner !== owner", "!work"),
  mutant("ignores maxTasks", "launcher", "this.#loadOf(run) < run.stage.maxTasks", "true"),
  mutant("leaves running work out of the budget", "budget", " + runningSeconds * usdPerInvocationSecond", ""),
];

/** Loads the simulation with the fault in it. The files on disk stay as they are. */
export async function loadMutated({ name, file, from, to }: Mutant): Promise<typeof explore> {
  const patch = async ({ path }: { path: string }) => {
    const source = await readFile(path, "utf8");
    if (source.split(from).length !== 2) throw new Error(`The mutant "${name}" must match one place in ${path}.`);
    return { contents: source.replace(from, () => to), loader: "ts" as const };
  };
  const filter = new RegExp(`src.scheduler.${file}\\.ts$`);
  const { outputFiles } = await build({
    entryPoints: [fileURLToPath(new URL("simulate.ts", import.meta.url))],
    bundle: true,
    write: false,
    format: "esm",
    platform: "node",
    plugins: [{ name: "mutant", setup: (plugin) => plugin.onLoad({ filter }, patch) }],
  });
  const code = Buffer.from(outputFiles[0].contents).toString("base64");
  return (await import(`data:text/javascript;base64,${code}`)).explore;
}
