import { Script } from "node:vm";
import { type AnyNode, type ImportDeclaration, parse } from "acorn";

/** Many CommonJS packages, such as lodash, show Node no names but `default`. */
const WITH_DEFAULTS_MEMBERS = ".then((exports) => ({ ...exports.default, ...exports }))";

/** Gives the prompt `import` and `export` statements, which Node's REPL does not take. */
export class Imports {
  /** The declaration of each imported name, as a program would have it. */
  readonly #declarations = new Map<string, string>();
  /** These are held so that V8 goes on listing them. */
  readonly #records: Script[] = [];

  /** Turns a module's code into the REPL's. */
  rewrite(code: string): string {
    if (this.#declarations.size === 0 && !/^(import|export)\b/m.test(code)) return code;
    const { body } = parse(code, { ecmaVersion: "latest", sourceType: "module" });
    const imports = body.filter((node) => node.type === "ImportDeclaration");
    const loads = imports.map((node) => this.#load(node, code));
    const statements = body.flatMap(withoutExport);
    this.#record(statements, code);
    return [...loads, ...statements.map((node) => textOf(node, code))].join("\n");
  }

  /** The names are `var`s, so that an import may be typed again. */
  #load({ source, specifiers, attributes }: ImportDeclaration, code: string): string {
    const attributeList = attributes.map((node) => textOf(node, code)).join();
    const module = `await import(${source.raw}${attributeList && `, { with: { ${attributeList} } }`})`;
    if (specifiers.length === 0) this.#keep(`${module};`);
    const loads = specifiers.map((specifier) => {
      const { name } = specifier.local;
      const key = specifier.type === "ImportSpecifier" ? textOf(specifier.imported, code) : "default";
      const isWhole = specifier.type === "ImportNamespaceSpecifier";
      const declaration = `var ${isWhole ? name : `{ ${key}: ${name} }`} = ${module}`;
      this.#declarations.set(name, `${declaration};`);
      return `${declaration}${isWhole ? "" : WITH_DEFAULTS_MEMBERS};`;
    });
    return loads.join("\n") || `void (${module});`;
  }

  /**
   * Shipping finds a package's set-up, such as `dayjs.extend(utc)`, by reading the script that imports the package. Each
   * input is a script of its own, so it is compiled once more with its imports, in a copy that does nothing.
   */
  #record(statements: readonly AnyNode[], code: string): void {
    const declarations = (code.match(/[\w$]+/g) ?? []).flatMap((word) => this.#declarations.get(word) ?? []);
    if (declarations.length === 0) return;
    // The last expression is typed for its value. A call whose value is dropped would count as set-up.
    const texts = statements.map((node) => {
      const isShown = node === statements.at(-1) && node.type === "ExpressionStatement";
      return `${isShown ? "return " : ""}${textOf(node, code)}`;
    });
    this.#keep(`${[...new Set(declarations)].join("")} { ${texts.join("\n")} }`);
  }

  #keep(code: string): void {
    // V8 lists a script only once it has been started.
    const script = new Script(`(async () => { return; ${code} })()`, { filename: "REPL" });
    script.runInThisContext();
    this.#records.push(script);
  }
}

function withoutExport(node: AnyNode): AnyNode[] {
  if ("declaration" in node) return node.declaration ? [node.declaration] : [];
  return /^(Import|ExportAll)Declaration$/.test(node.type) ? [] : [node];
}

function textOf({ start, end }: AnyNode, code: string): string {
  return code.slice(start, end);
}
