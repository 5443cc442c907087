import { Recoverable } from "node:repl";
import { stop, type TransformFailure, transformSync } from "esbuild";

/** Compiles what was typed. Throws a `Recoverable` if more lines may complete it, and a `SyntaxError` if none can. */
export function withoutTypes(input: string): string {
  return asObjectLiteral(input) ?? compile(input);
}

/** As in Node's own REPL, `{ a: 1 }` is an object and not a block. */
function asObjectLiteral(input: string): string | undefined {
  if (!/^\s*\{/.test(input)) return undefined;
  try {
    return compile(`(${input}\n)`);
  } catch {
    try {
      return compile(`(${input}`);
    } catch (error) {
      if (error instanceof Recoverable) throw error;
      return undefined;
    }
  }
}

function compile(input: string): string {
  const source = `${input}\n`;
  try {
    return transform(source);
  } catch (failure) {
    const [{ text, location }] = (failure as TransformFailure).errors;
    const error = new SyntaxError(text);
    error.stack = `SyntaxError: ${text}\n    ${location?.lineText}`;
    const isAtEnd = location?.line === source.split("\n").length;
    throw isAtEnd ? new Recoverable(error) : error;
  }
}

function transform(source: string): string {
  // An import that this input does not use is for a later one.
  const tsconfigRaw = { compilerOptions: { verbatimModuleSyntax: true } };
  const options = { loader: "ts", target: `node${process.versions.node}`, tsconfigRaw } as const;
  try {
    return transformSync(source, options).code;
  } catch (error) {
    if ((error as Partial<TransformFailure>).errors) throw error;
    // A Ctrl-C that ends an endless loop also ends esbuild's process. After `stop`, it starts another.
    stop();
    return transformSync(source, options).code;
  }
}
