/** The ways in which V8 stores an array's elements. */
export type ElementKind = "integer" | "double" | "any";

const MAX_KEPT_LENGTH = 16_384;

const templates: Record<ElementKind, unknown[]> = { integer: [0], double: [0.5], any: [null] };

/**
 * An array of placeholders to overwrite. `new Array(length)` would be marked as having holes for ever, which slows the
 * user's code that reads it, and `push` would copy as it grows.
 */
export function packedArray<T>(length: number, kind: ElementKind = "any"): T[] {
  let template = templates[kind];
  while (template.length < length) {
    if (template.length >= MAX_KEPT_LENGTH) {
      template = template.concat(template.slice(0, length - template.length));
      if (template.length === length) return template as T[];
    } else {
      template = template.concat(template);
      templates[kind] = template;
    }
  }
  return template.slice(0, length) as T[];
}
