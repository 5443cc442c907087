export type RowMaker = (cells: readonly unknown[]) => Record<string, unknown>;

/**
 * Gives the cells these names. The function is generated, because an object literal is several times faster than
 * setting fields by computed names. Names enter its source only as JSON strings.
 */
export function rowMaker(names: readonly string[]): RowMaker {
  const fields = names.map((name, index) => {
    // Unless computed, this key would set the prototype.
    const key = name === "__proto__" ? '["__proto__"]' : JSON.stringify(name);
    return `${key}: cells[${index}]`;
  });
  return new Function("cells", `return { ${fields.join(", ")} };`) as RowMaker;
}
