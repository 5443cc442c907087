/**
 * Node 20 optimizes a function after so little work that the code which hands batches along qualifies. Compiling
 * that takes each worker about a second, and gains nothing. Later releases do not have these flags.
 */
const OPTIMIZE_ONLY_HOT_CODE = process.versions.node.startsWith("20.")
  ? ["--interrupt-budget=1000000", "--ticks-before-optimization=1"]
  : [];

/** How V8 is set up in a local worker with this much memory. */
export function v8Flags(memoryMb: number): string[] {
  // Batches should die young, so the young generation is large from the start. V8 uses three semi-spaces for it.
  const semiSpaceMb = Math.min(64, Math.max(4, Math.round(memoryMb / 16)));
  return [
    `--min-semi-space-size=${semiSpaceMb}`,
    `--max-semi-space-size=${semiSpaceMb}`,
    `--initial-old-space-size=${8 * semiSpaceMb}`,
    `--max-old-space-size=${memoryMb - 3 * semiSpaceMb}`,
    ...OPTIMIZE_ONLY_HOT_CODE,
  ];
}
