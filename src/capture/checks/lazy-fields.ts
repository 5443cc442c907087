import type { FunctionFacts } from "../syntax/function-facts.ts";

/** Code that minds a pattern's position may leave it anywhere. */
export function lazyFieldsOf({ propertyNames }: FunctionFacts): string[] {
  return propertyNames.has("lastIndex") ? ["lastIndex"] : [];
}
