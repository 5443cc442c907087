// What JavaScript's globals, Node's modules and packages may do. Whatever is not listed as harmless may do anything.
import type { AnyNode } from "acorn";
import { combineEffects, type Effects, NO_EFFECTS, outsideCalls, unreadCode } from "../../plan/effects.ts";
import { isPlatformVariable } from "../../plan/environment.ts";
import type { SyntaxTree } from "../syntax/syntax-tree.ts";
import { RESULT, type Step, type Use } from "../syntax/uses.ts";

/** What a piece of code does with a global or a module. */
export interface Usage {
  readonly tree: SyntaxTree;
  readonly uses: readonly Use[];
}

const words = (text: string): Set<Step> => new Set(text.split(/\s+/));

/** A worker's console goes to the driver's log, which shows every attempt, so it counts as harmless. */
const PURE_GLOBALS = words(`undefined NaN Infinity Object Array String Number Boolean BigInt Symbol RegExp JSON Reflect
  Proxy Map Set WeakMap WeakSet Iterator Intl Error AggregateError EvalError RangeError ReferenceError SyntaxError
  TypeError URIError DOMException ArrayBuffer SharedArrayBuffer Atomics DataView Int8Array Uint8Array Uint8ClampedArray
  Int16Array Uint16Array Int32Array Uint32Array Float16Array Float32Array Float64Array BigInt64Array BigUint64Array
  Buffer TextEncoder TextDecoder URL URLSearchParams parseInt parseFloat isNaN isFinite encodeURI encodeURIComponent
  decodeURI decodeURIComponent escape unescape atob btoa structuredClone console`);
const PURE_MODULES = words(
  "assert assert/strict buffer console events punycode querystring string_decoder util/types zlib",
);
/** The members that are left out of `path` and `url` read the working directory. */
const PATH_MEMBERS = words("basename delimiter dirname extname format isAbsolute join normalize parse sep");
const PURE_MEMBERS = new Map([
  ["path", PATH_MEMBERS],
  ["path/posix", PATH_MEMBERS],
  ["path/win32", PATH_MEMBERS],
  ["url", words("URL URLSearchParams domainToASCII domainToUnicode fileURLToPath format parse resolve")],
  ["util", words("TextDecoder TextEncoder format inspect isDeepStrictEqual stripVTControlCharacters types")],
]);
/** What happens first depends on timing, but waiting changes nothing outside the worker. */
const WAITING_GLOBALS = words("Promise setTimeout clearTimeout setImmediate clearImmediate queueMicrotask");
const FILE_WRITERS = words("appendFileSync writeFileSync");
const FILE_READERS = words("existsSync readFileSync readdirSync statSync");
const RANDOM_IN_CRYPTO = /^(random|pseudoRandom|getRandom|generate|webcrypto)/;

// These three lists only tell known effects from possible ones. A name that they lack is still unread code.
const CALLING_GLOBALS = words("fetch WebSocket EventSource");
const CALLING_MODULE = /^(fs|net|tls|dgram|dns|http|https|http2|child_process|worker_threads|sqlite)\b/;
const CALLING_PACKAGE =
  /^(@aws-sdk|@google-cloud|@azure|@prisma|@elastic|@anthropic-ai)\/|^(aws-sdk|axios|got|ky|undici|node-fetch|superagent|pg|postgres|mysql2?|mssql|mongodb|mongoose|(io)?redis|knex|kafkajs|openai|fs-extra|execa|ws)$/;
const RANDOM_PACKAGE = /^(uuid|nanoid|ulid|chance|@faker-js\/faker|@paralleldrive\/cuid2)$/;

export const RANDOM: Effects = { ...NO_EFFECTS, usesRandom: true };
export const CLOCK: Effects = { ...NO_EFFECTS, readsClock: true, cause: "the clock" };

export function effectsOfPackage(name: string): Effects {
  const known = { makesCalls: CALLING_PACKAGE.test(name), usesRandom: RANDOM_PACKAGE.test(name) };
  return { ...unreadCode(`the package ${name}`), ...known };
}

/**
 * The effects of the value at `path` in one of Node's modules or, without a specifier, among the globals.
 * Without `usage`, the code may do anything with the value.
 */
export function effectsOfBuiltIn(specifier: string | undefined, path: readonly Step[], usage?: Usage): Effects {
  const effectsAt = (whole: readonly Step[], call?: AnyNode): Effects =>
    specifier === undefined
      ? effectsOfGlobal(whole, call)
      : effectsOfModule(specifier.replace(/^node:/, ""), whole[0] === "default" ? whole.slice(1) : whole);
  if (!usage) return effectsAt(path);
  // What a call returns can do no more than the function that made it.
  return usage.uses
    .filter((use) => !use.path.includes(RESULT) && !isOnlyInspected(usage.tree, use))
    .map((use) => effectsAt([...path, ...use.path], use.kind === "call" ? usage.tree.parentOf(use.node) : undefined))
    .reduce(combineEffects, NO_EFFECTS);
}

/** True for `typeof x`, `y instanceof x`, and `const { a } = x`, where `a` is a use of its own. */
export function isOnlyInspected(tree: SyntaxTree, { node }: Use): boolean {
  const parent = tree.parentOf(node);
  if (parent.type === "UnaryExpression") return parent.operator === "typeof";
  if (parent.type === "BinaryExpression") return parent.operator === "instanceof" && parent.right === node;
  if (parent.type !== "VariableDeclarator" || parent.id.type !== "ObjectPattern") return false;
  return parent.id.properties.every(({ type }) => type === "Property");
}

function effectsOfGlobal([name, ...path]: readonly Step[], call?: AnyNode): Effects {
  const [member] = path;
  if ((name === "globalThis" || name === "global") && member !== undefined) return effectsOfGlobal(path, call);
  if (PURE_GLOBALS.has(name) || (member === "prototype" && (name === "Function" || name === "Date"))) return NO_EFFECTS;
  if (name === "Math") return effectsOfRandomSource(member, /^random$/);
  if (name === "Date") return effectsOfDate(path, call);
  if (name === "performance") return CLOCK;
  if (WAITING_GLOBALS.has(name)) return mayRead(`${name}`);
  if (name === "crypto" || name === "process") return effectsOfModule(name, path);
  return CALLING_GLOBALS.has(name) ? outsideCalls(`${name}`) : unreadCode(name ?? "globalThis");
}

/** With a computed member, as in `Math[name]`, random numbers are possible but not known. */
function effectsOfRandomSource(member: Step, randomMembers: RegExp): Effects {
  if (member === undefined) return { ...NO_EFFECTS, runsUnreadCode: true };
  return randomMembers.test(member) ? RANDOM : NO_EFFECTS;
}

function effectsOfDate(path: readonly Step[], call?: AnyNode): Effects {
  if (path[0] === "parse" || path[0] === "UTC") return NO_EFFECTS;
  if (path[0] === "now" || (path.length === 0 && call?.type === "CallExpression")) return CLOCK;
  if (path.length === 0 && call?.type === "NewExpression") {
    if (call.arguments.length === 0) return CLOCK;
    if (call.arguments.some(({ type }) => type !== "SpreadElement")) return NO_EFFECTS;
  }
  return mayRead("Date in a way that may read the clock");
}

function effectsOfModule(name: string, path: readonly Step[]): Effects {
  const [member] = path;
  const label = member === undefined ? `node:${name}` : `${name}.${member}`;
  if (PURE_MODULES.has(name) || PURE_MEMBERS.get(name)?.has(member)) return NO_EFFECTS;
  if (name === "path" && (member === "posix" || member === "win32")) return effectsOfModule(name, path.slice(1));
  if (name.startsWith("path")) return mayRead(label);
  if (name === "crypto") return effectsOfRandomSource(member, RANDOM_IN_CRYPTO);
  if (name === "perf_hooks" || member === "hrtime" || member === "uptime") return CLOCK;
  if (name === "timers/promises") return mayRead(label);
  if (name === "process" && member === "env") return effectsOfVariable(path[1]);
  if (name === "fs" && FILE_WRITERS.has(member)) return { ...NO_EFFECTS, makesCalls: true, mayWrite: true };
  if (name === "fs" && FILE_READERS.has(member)) return { ...mayRead(label), makesCalls: true };
  return CALLING_MODULE.test(name) ? outsideCalls(label) : unreadCode(label);
}

/** A worker has the platform's variables, and those of the `env` option, which counts as an input. */
function effectsOfVariable(name: Step): Effects {
  if (name === undefined) return mayRead("process.env as a whole, or by a computed name");
  return isPlatformVariable(name) ? mayRead(`process.env.${name}`) : NO_EFFECTS;
}

export function mayRead(cause: string): Effects {
  return { ...NO_EFFECTS, mayRead: true, cause };
}
