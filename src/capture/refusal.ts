import { HibanaError } from "../core/errors.ts";
import { CHANGE_REASON, CHANGE_REMEDY, chainOf, labelOfKey } from "../plan/shipped-names.ts";
import type { Declaration } from "./runtime/declarations.ts";

/** How the walk came to a value: one link for each variable or property on the way. */
export interface Trail {
  readonly parent?: Trail;
  /** `config`, `.pool` or `[3]`. Never a captured value. */
  readonly label: string;
  readonly value?: unknown;
  /** `file.ts:line` of the code that mentions it. */
  readonly place?: () => string;
  /** Where the value was declared, in case it has to be made again on the worker. */
  readonly declaration?: () => Declaration | undefined;
}

export const USE_PER_WORKER = "Make it on the worker, inside the function or with sc.perWorker(() => ...).";

export function step(parent: Trail, key: PropertyKey, value: unknown): Trail {
  return { parent, value, label: labelOfKey(key) };
}

export function* linksOf(trail: Trail | undefined): Generator<Trail> {
  for (let link = trail; link; link = link.parent) yield link;
}

/** Something that cannot travel. `ship` turns it into a `HibanaError`. */
export class Refusal extends Error {
  readonly trail: Trail;
  readonly remedy: string;
  /** A library made it, so its declaration may be able to make it again. */
  readonly mayRebuild: boolean;

  /** `reason` continues "..., which", such as "is a Promise". */
  constructor(trail: Trail, reason: string, remedy: string, mayRebuild = false) {
    super(reason);
    this.trail = trail;
    this.remedy = remedy;
    this.mayRebuild = mayRebuild;
  }

  static ofChange(trail: Trail, mayRebuild = false): Refusal {
    return new Refusal(trail, CHANGE_REASON, CHANGE_REMEDY, mayRebuild);
  }

  get chain(): string {
    return chainOf([...linksOf(this.trail)].map(({ label }) => label).reverse());
  }

  /** The message with which a worker fails, if only a worker can tell whether the refusal holds. */
  get messageForWorker(): string {
    return this.toError("a function", () => undefined).message;
  }

  toError(subject: string, fallbackPlace: () => string | undefined): HibanaError {
    const place = [...linksOf(this.trail)].find((link) => link.place)?.place?.() ?? fallbackPlace();
    const what = this.chain ? `it uses \`${this.chain}\`, which` : "it";
    const message = `Cannot ship ${subject}${place ? ` (${place})` : ""}: ${what} ${this.message}. ${this.remedy}`;
    return new HibanaError("CANNOT_SHIP", message);
  }
}
