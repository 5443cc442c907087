import { transformSync } from "esbuild";
import fc from "fast-check";

export const COMPILERS = ["none", "tsx", "a minifier"];

const OPTIONS = {
  tsx: { keepNames: true, minifyWhitespace: true },
  "a minifier": { minify: true },
  ES2019: { target: "es2019" },
};

/**
 * The function that each source gives after the declarations in `scope`, as a compiler leaves it. They share one
 * script, because the first function that is shipped from a script is slow.
 */
export function compileAll(compiler: string, scope: string, sources: string[]) {
  const text = `function make() { ${scope}\nreturn [${sources.join(",\n")}] }`;
  const code = compiler === "none" ? text : transformSync(text, OPTIONS[compiler]).code;
  const functions = new Function(`"use strict"; ${code}; return make();`)();
  return new Map<string, (record: unknown) => unknown>(sources.map((source, index) => [source, functions[index]]));
}

export function compile(scope: string, source: string) {
  return compileAll("none", scope, [source]).get(source);
}

/** Seeded random cases. `PROPERTY_RUNS` and `PROPERTY_SEED` give a longer or another search. */
export function sample<T>(arbitrary: fc.Arbitrary<T>): T[] {
  const { PROPERTY_RUNS = 500, PROPERTY_SEED = 1 } = process.env;
  return fc.sample(arbitrary, { numRuns: Number(PROPERTY_RUNS), seed: Number(PROPERTY_SEED), unbiased: true });
}
