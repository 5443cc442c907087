import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { MB } from "../core/units.ts";

/** By default the heap may grow to several times its live objects before V8 collects. */
const HEAP_GROWTH_PERCENT = 25;
const LOOK_MS = 100;
/** These are shares of the function's memory: in all, and of that, what is neither heap nor buffers. */
const WORTH_COLLECTING = { resident: 0.7, idle: 0.1 };
/** Node's own code and threads take about this much. */
const RUNTIME_BYTES = 100 * MB;
/** Collections take at most a tenth of the time, even if they free nothing. */
const PAUSE_FACTOR = 10;

/** What the keeper needs of the process. */
export interface ProcessMemory {
  usage(): Pick<NodeJS.MemoryUsage, "rss" | "heapTotal" | "external">;
  /** Collects garbage, and gives the heap's empty pages back to the system. */
  shrink(): void;
}

/**
 * Keeps a function's resident memory near what its task holds. Lambda lets V8's heap take all of the memory, and V8
 * keeps the pages of objects that have gone, so buffers that take the objects' place would otherwise come on top.
 */
export class MemoryKeeper {
  readonly #limitBytes: number;
  readonly #memory: ProcessMemory;
  #nextShrinkMs = 0;

  constructor(limitBytes: number, memory: ProcessMemory) {
    this.#limitBytes = limitBytes;
    this.#memory = memory;
  }

  watch(until: AbortSignal): void {
    const timer = setInterval(() => this.#look(), LOOK_MS);
    until.addEventListener("abort", () => clearInterval(timer));
  }

  #look(): void {
    const startedAtMs = performance.now();
    if (startedAtMs < this.#nextShrinkMs) return;
    const { rss, heapTotal, external } = this.#memory.usage();
    const idleBytes = rss - heapTotal - external - RUNTIME_BYTES;
    if (rss < WORTH_COLLECTING.resident * this.#limitBytes) return;
    if (idleBytes < WORTH_COLLECTING.idle * this.#limitBytes) return;
    this.#memory.shrink();
    this.#nextShrinkMs = startedAtMs + PAUSE_FACTOR * (performance.now() - startedAtMs);
  }
}

/** Sets V8's flags from inside, since Lambda's own command line wins over NODE_OPTIONS. Only a worker may call it. */
export function takeOverV8(): ProcessMemory {
  setFlagsFromString(`--heap-growing-percent=${HEAP_GROWTH_PERCENT}`);
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc");
  return {
    usage: () => process.memoryUsage(),
    shrink: () => collect({ type: "major", execution: "sync", flavor: "last-resort" }),
  };
}
