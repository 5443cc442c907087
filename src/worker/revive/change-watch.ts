// Finds the changes to captured data that reading the code cannot, such as those that a library makes.
import { HibanaError } from "../../core/errors.ts";
import { CHANGE_REASON, CHANGE_REMEDY, chainOf } from "../../plan/shipped-names.ts";
import { type Captured, type Sighting, sightingsIn } from "./captured-objects.ts";
import { areSame, changedNames, LAST_INDEX, SIZE, workOf } from "./contents.ts";
import type { Revival } from "./revival.ts";

/** In values. This many are compared after every task, which takes microseconds. */
const QUICK_WORK = 1000;
/** Past this many, nothing more is remembered: that bounds the memory and the first task's delay. */
const WORK_LIMIT = 250_000;
/** The others are compared after the first task, and then in at most this share of the worker's time. */
const TIME_SHARE = 0.02;
const LARGE_COLLECTIONS_LIMIT = 64;

const PATTERN_REASON = "is a RegExp that carries its lastIndex from one record to the next";
const PATTERN_REMEDY = "Take off its g or y flag, or set lastIndex to 0 before each use.";

/** Remembers what one revived graph's objects held. The objects stay as they are, so functions run at full speed. */
export class ChangeWatch {
  readonly #revival: Revival;
  readonly #quick: Sighting[] = [];
  readonly #slow: Sighting[] = [];
  #slowDueAtMs = 0;

  constructor(revival: Revival) {
    this.#revival = revival;
    let [quickWork, allWork, largeCollections] = [0, 0, 0];
    for (const sighting of sightingsIn(revival)) {
      const { captured, contents } = sighting;
      const work = workOf(captured.object, contents);
      allWork += work;
      if (quickWork + work <= QUICK_WORK) {
        quickWork += work;
        this.#quick.push(sighting);
        continue;
      }
      this.#slow.push(sighting);
      if (largeCollections++ < LARGE_COLLECTIONS_LIMIT)
        this.#quick.push({ captured, reader: SIZE, contents: SIZE.read(captured.object as never) });
      if (allWork > WORK_LIMIT) break;
    }
  }

  findChange(): HibanaError | undefined {
    const found = this.findQuickly();
    if (found || this.#slow.length === 0) return found;
    const startMs = performance.now();
    if (startMs < this.#slowDueAtMs) return undefined;
    const foundSlowly = this.#firstChangeIn(this.#slow);
    this.#slowDueAtMs = startMs + (performance.now() - startMs) / TIME_SHARE;
    return foundSlowly;
  }

  findQuickly(): HibanaError | undefined {
    return this.#firstChangeIn(this.#quick);
  }

  #firstChangeIn(sightings: Sighting[]): HibanaError | undefined {
    for (let index = 0; index < sightings.length; index++) {
      const sighting = sightings[index];
      const now = sighting.reader.read(sighting.captured.object as never);
      if (areSame(sighting.contents, now)) continue;
      if (this.#isInCache(sighting.captured)) {
        // A cache may grow large, and is not read again.
        sightings[index--] = sightings[sightings.length - 1];
        sightings.pop();
      } else if (this.#areOnlyCachesFilled(sighting, now)) sighting.contents = now;
      else return refusalOf(sighting);
    }
    return undefined;
  }

  #areOnlyCachesFilled({ reader, contents }: Sighting, now: readonly unknown[]): boolean {
    return reader.isNamed === true && changedNames(contents, now).every((name) => this.#isCacheName(name));
  }

  #isInCache(captured: Captured): boolean {
    for (let link: Captured | undefined = captured; link; link = link.holder) {
      if (this.#revival.realm.caches.has(link.object)) return true;
      if (link.name !== undefined && this.#isCacheName(link.name)) return true;
    }
    return false;
  }

  #isCacheName(name: string): boolean {
    const { graph, realm } = this.#revival;
    return graph.caches.fields.includes(name) || realm.cacheFieldsOfClasses.has(name);
  }
}

function refusalOf({ captured, reader }: Sighting): HibanaError {
  const labels: string[] = [];
  for (let link: Captured | undefined = captured; link; link = link.holder) labels.push(link.label);
  const chain = chainOf(labels.reverse()) || "its own properties";
  const [reason, remedy] = reader === LAST_INDEX ? [PATTERN_REASON, PATTERN_REMEDY] : [CHANGE_REASON, CHANGE_REMEDY];
  return new HibanaError("CANNOT_SHIP", `A function uses \`${chain}\`, which ${reason}. ${remedy}`);
}
