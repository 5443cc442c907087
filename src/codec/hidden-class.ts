import { types } from "node:util";
import { setFlagsFromString } from "node:v8";

// Looking for symbol keys, and for an array's holes and named properties, costs more than storing a record does.
// V8 already knows the answer: objects with one hidden class have one prototype and the same named properties.

interface HiddenClasses {
  /** Whether the hidden class fixes the layout. It does not for a dictionary, or an array that may have holes. */
  isTelling(value: object): boolean;
  areSame(a: object, b: object): boolean;
}

/** Until `consultHiddenClasses` is called, every object is looked at in full. */
export const hiddenClasses: HiddenClasses = { isTelling: () => false, areSame: () => false };

const THROUGH_V8 = `return {
  isTelling: (value) =>
    !isProxy(value) && %HasFastProperties(value) && (!Array.isArray(value) || %HasFastPackedElements(value)),
  areSame: (a, b) => %HaveSameMap(a, b),
};`;

/**
 * V8 promises nothing about its natives, and a changed one may crash or mislead. So they are used only on the major
 * versions of Node on which test/codec/hidden-class.test.ts runs.
 */
export const TESTED_NODE_MAJORS: readonly number[] = [20, 24];

/** Only a worker's own process may call this, because it sets a V8 flag. */
export function consultHiddenClasses(nodeVersion: string = process.versions.node): void {
  if (!TESTED_NODE_MAJORS.includes(Number.parseInt(nodeVersion, 10))) return;
  setFlagsFromString("--allow-natives-syntax");
  Object.assign(hiddenClasses, new Function("isProxy", THROUGH_V8)(types.isProxy));
}
