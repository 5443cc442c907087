import { type FieldNeeds, mergeNeeds, needsAt } from "./field-needs.ts";

/** The part of an argument at `from` is found at `to` in another value. */
export interface Flow {
  readonly from: readonly string[];
  readonly to: readonly string[];
  /** The part was copied without these properties, as `total` is left behind by `{ ...r, total }`. */
  readonly except: readonly string[];
}

/** What a function does with its first argument. */
export interface Dataflow {
  /** The fields that the function reads, however its result is used. */
  readonly reads: FieldNeeds;
  /** The parts of the argument that the function passes on in its result. */
  readonly flows: readonly Flow[];
}

/** Finds a `file:line` of the user's. That lists V8's scripts and may load a source map, so only reports ask. */
export type PlaceFinder = () => string | undefined;

/** The line at which a function reads its whole argument. It is kept apart, because a `Dataflow` goes to workers. */
export const wholeReads: WeakMap<Dataflow, PlaceFinder | undefined> = new WeakMap();

export interface ArgumentNeeds {
  readonly needs: FieldNeeds;
  /** Finds the line that needs the whole argument. It is absent if only the caller's needs make the argument whole. */
  readonly wholeAt?: PlaceFinder;
}

/** What a shipped function needs of its first argument, when its caller needs `resultNeeds` of its awaited result. */
export function needsOfArgument(
  { dataflow }: { readonly dataflow?: Dataflow },
  resultNeeds: FieldNeeds,
): ArgumentNeeds {
  if (!dataflow) return { needs: true };
  return {
    needs: dataflow.flows.reduce((needs, flow) => addNeeds(needs, flow, resultNeeds), dataflow.reads),
    wholeAt: wholeReads.get(dataflow),
  };
}

function addNeeds(needs: FieldNeeds, { from, to, except }: Flow, resultNeeds: FieldNeeds): FieldNeeds {
  let wanted: FieldNeeds | undefined = resultNeeds;
  for (const name of to) wanted = wanted === true ? true : wanted?.get(name);
  if (wanted === undefined) return needs;
  const kept = wanted === true ? true : new Map([...wanted].filter(([name]) => !except.includes(name)));
  return mergeNeeds(needs, needsAt(from, kept));
}
