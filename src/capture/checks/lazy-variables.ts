import type { Job } from "../graph/graph-builder.ts";
import { linksOf, Refusal, type Trail, USE_PER_WORKER } from "../refusal.ts";
import type { Located } from "../runtime/closure.ts";
import { isObject } from "../runtime/members.ts";
import { contains } from "../syntax/syntax-tree.ts";

interface Sighting {
  readonly code: Located;
  readonly name: string;
  readonly trail: Trail;
}

/** Variables such as `client` in `client ??= connect()`. On a worker, each function has its own. */
export class LazyVariables {
  readonly #filled: Sighting[] = [];
  readonly #readEmpty: Sighting[] = [];

  note(sighting: Sighting, fillsIt: boolean): void {
    if (fillsIt) this.#filled.push(sighting);
    else if (sighting.trail.value === undefined || sighting.trail.value === null) this.#readEmpty.push(sighting);
  }

  /** A function that only reads the variable would never see what another one put there. */
  finish(): void {
    for (const { code, name } of this.#filled) {
      const reader = this.#readEmpty.find((other) => {
        return (
          other.name === name && other.code.script === code.script && other.code.variable(name) === code.variable(name)
        );
      });
      if (reader) throw new Refusal(reader.trail, "is set by one function and read by another", USE_PER_WORKER);
    }
  }

  /** When a refused value sits in a lazy cache, has the next attempt send that cache empty. */
  emptyOneOn(trail: Trail, job: Job): boolean {
    for (const link of linksOf(trail)) {
      const sighting = this.#filled.find((candidate) => candidate.trail === link);
      if (!sighting || !isObject(link.value) || job.toEmpty.has(link.value) || !isOnlyFilledThere(sighting)) continue;
      job.toEmpty.add(link.value);
      return true;
    }
    return false;
  }
}

function isOnlyFilledThere({ code, name }: Sighting): boolean {
  const { tree } = code.script;
  const extent = { start: code.start, end: code.start + code.facts.text.length };
  const writes = code.variable(name)?.references.filter((reference) => reference.isWrite());
  return (writes ?? []).every(({ identifier, init, writeExpr }) => {
    if (init) return /^(null|undefined|void 0)$/.test(tree.textOf(writeExpr as never));
    return contains(extent, identifier as never);
  });
}
