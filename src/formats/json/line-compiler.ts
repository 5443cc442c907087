// Compiles a scanner for JSON lines of one shape. It checks the syntax of a whole line, and builds only what is needed.
// Names from a file enter the source only as numbers and as JSON strings.
import type { FieldNeeds } from "../../plan/field-needs.ts";
import type { JsonOptions } from "../../plan/file-options.ts";
import { CR } from "../read/line-blocks.ts";
import { compiledReader, inGroups, omittedFields, partialConstructor } from "../read/row-maker.ts";
import { bytes, cursor, words } from "../read/scan-window.ts";
import { CLOSE_ARRAY, CLOSE_OBJECT, COMMA, OPEN_ARRAY, OPEN_OBJECT, QUOTE } from "./scanner.ts";
import type { Member, Shape } from "./shapes.ts";
import { readString, readValue, skipString, skipValue } from "./tokens.ts";

/** Adds the records of the window's lines from `start` on. Gives the start of the first line that it cannot read. */
export type LineScanner = (
  start: number,
  newline: number,
  decimals: JsonOptions["decimals"],
  records: unknown[],
) => number;

/** A function that reads an object's members gives the index of the next key, or one of these. */
const [MISSED, CLOSED] = [-1, -2];

function closeObject(at: number): number {
  cursor.end = at + 1;
  return bytes[at] === CLOSE_OBJECT ? CLOSED : MISSED;
}

const HELPERS = { bytes, words, cursor, closeObject, readString, readValue, skipString, skipValue };
const SKIP_SPACE = "if (bytes[at] === 32) at++;";

export function compileLineScanner(shape: Shape, needs: FieldNeeds): LineScanner {
  const functions = new ReaderFunctions();
  const record = functions.valueAt(shape, needs);
  const source = `${functions.declarations.join("\n")}
    return function scanLines(start, newline, decimals, records) {
      let at = start;
      while (at < cursor.blockEnd) {
        if (bytes[at] === ${CR} && bytes[at + 1] === newline) at++;
        if (bytes[at] === newline) { at++; continue; }
        const record = ${record};
        if (record === undefined) break;
        let end = cursor.end;
        while (bytes[end] !== newline && (bytes[end] === ${CR} || bytes[end] === 32)) end++;
        if (bytes[end] !== newline) break;
        records.push(record);
        at = end + 1;
      }
      return at;
    };`;
  return compiledReader(source, HELPERS);
}

/** One function for each object and array of a shape. Like `readValue`, each gives `undefined` for a miss. */
class ReaderFunctions {
  readonly declarations: string[] = [];

  /** An expression that reads the value at `at`. */
  valueAt(shape: Shape, needs: FieldNeeds): string {
    let expression = `bytes[at] === ${QUOTE} ? readString(at) : readValue(at, decimals)`;
    if (shape.element) {
      expression = `bytes[at] === ${OPEN_ARRAY} ? ${this.#array(shape.element)}(at, decimals) : ${expression}`;
    }
    if (shape.members) {
      expression = `bytes[at] === ${OPEN_OBJECT} ? ${this.#object(shape.members, needs)}(at, decimals) : ${expression}`;
    }
    return expression;
  }

  #array(element: Shape): string {
    return this.#declare(`
      const items = [];
      if (bytes[at] !== ${CLOSE_ARRAY}) for (;;) {
        const item = ${this.valueAt(element, true)};
        if (item === undefined) return;
        items.push(item);
        at = cursor.end;
        if (bytes[at] === ${CLOSE_ARRAY}) break;
        if (bytes[at++] !== ${COMMA}) return;
        ${SKIP_SPACE}
      }
      cursor.end = at + 1;
      return items;`);
  }

  /** The keys are tried in their usual order, and again while any matches, so each may be absent or out of order. */
  #object(members: readonly Member[], needs: FieldNeeds): string {
    const names = members.map(({ name }) => name);
    const omitted = omittedFields(names, needs);
    const steps = members.map(({ name, shape }) => {
      const key = Buffer.from(`${JSON.stringify(name)}:`);
      const innerNeeds = needs === true ? true : (needs.get(name) ?? true);
      const value = omitted.includes(name)
        ? `at = bytes[at] === ${QUOTE} ? skipString(at) : skipValue(at, decimals, 0);
          if (at < 0) return ${MISSED};`
        : `const value = ${this.valueAt(shape, innerNeeds)};
          if (value === undefined) return ${MISSED};
          record[${JSON.stringify(name)}] = value;
          at = cursor.end;`;
      return `if (${matchesBytes(key)}) {
        at += ${key.length};
        ${SKIP_SPACE}
        ${value}
        if (bytes[at] !== ${COMMA}) return closeObject(at);
        at++;
        ${SKIP_SPACE}
      }`;
    });
    const recordClass = `Record${this.declarations.length}`;
    this.declarations.push(partialConstructor(recordClass, omitted));
    const calls = inGroups(steps).map((group) => {
      const name = `members${this.declarations.length}`;
      this.declarations.push(`const ${name} = (at, decimals, record) => { ${group.join("\n")} return at; };`);
      return `at = ${name}(at, decimals, record); if (at < 0) return at === ${CLOSED} ? record : undefined;`;
    });
    return this.#declare(`
      const record = new ${recordClass}();
      if (closeObject(at) === ${CLOSED}) return record;
      for (let passStart = -1; at !== passStart; ) {
        passStart = at;
        ${calls.join("\n")}
      }`);
  }

  /** The body starts with `at` just past the opening bracket. */
  #declare(body: string): string {
    const name = `read${this.declarations.length}`;
    this.declarations.push(`const ${name} = (start, decimals) => { let at = start + 1; ${body} };`);
    return name;
  }
}

/** A test for four or more bytes of UTF-8 at `at`. No eight of them spell NaN or zero, so they can compare as a double. */
function matchesBytes(expected: Buffer): string {
  const width = expected.length >= 8 ? 8 : 4;
  const tests: string[] = [];
  for (let next = 0; next < expected.length; next += width) {
    const offset = Math.min(next, expected.length - width);
    tests.push(
      width === 8
        ? `words.getFloat64(at + ${offset}, true) === ${expected.readDoubleLE(offset)}`
        : `words.getInt32(at + ${offset}, true) === ${expected.readInt32LE(offset)}`,
    );
  }
  return tests.join(" && ");
}
