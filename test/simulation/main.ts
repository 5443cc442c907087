import { parseArgs } from "node:util";
import { loadMutated, MUTANTS } from "./mutants.ts";
import { explore } from "./simulate.ts";
import { replay } from "./trace.ts";

const DEFAULT_SEEDS = 10_000;
const DEFAULT_SEEDS_PER_MUTANT = 100_000;

async function runSeeds(firstSeed: number, seeds: number) {
  const { census, violation } = await explore(firstSeed, seeds);
  console.table(Object.fromEntries(Object.entries(census).sort()));
  if (!violation) return console.log(`${seeds} seeds from ${firstSeed} broke no rule.`);
  console.error(violation.error.stack, `\nTo see how: npm run simulate -- --replay ${violation.seed}`);
  process.exitCode = 1;
}

async function runMutants(firstSeed: number, seeds: number) {
  for (const mutant of MUTANTS) {
    const { violation } = await (await loadMutated(mutant))(firstSeed, seeds);
    const verdict = violation ? `caught by seed ${violation.seed}: ${violation.error.message}` : "SURVIVED";
    console.log(`${mutant.name.padEnd(44)}${verdict.split("\n")[0]}`);
    if (!violation) process.exitCode = 1;
  }
}

function wholeNumber(option: string, text: string | undefined) {
  if (text !== undefined && !/^\d+$/.test(text)) throw new Error(`--${option} takes a whole number, not "${text}".`);
  return text === undefined ? undefined : Number(text);
}

async function main() {
  const text = { type: "string" } as const;
  const { values } = parseArgs({ options: { seeds: text, from: text, replay: text, mutants: { type: "boolean" } } });
  const [seeds, from = 0, replayed] = (["seeds", "from", "replay"] as const).map((name) =>
    wholeNumber(name, values[name]),
  );
  if (replayed !== undefined) replay(replayed);
  else if (values.mutants) await runMutants(from, seeds ?? DEFAULT_SEEDS_PER_MUTANT);
  else await runSeeds(from, seeds ?? DEFAULT_SEEDS);
}

main().catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
