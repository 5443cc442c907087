// Everything that leans on V8's inspector. The session is in-process: it opens no port, and answers before `post` returns.
import type { Debugger, Runtime, Session } from "node:inspector";
import { HibanaError } from "./errors.ts";

export type Scope = Readonly<Record<string, unknown>>;
export type ScriptInfo = Debugger.ScriptParsedEventDataType;

export interface FunctionInternals {
  /** Native and bound functions have no location. */
  readonly location?: Debugger.Location;
  /** Innermost first, without the global one. Read names from them; never enumerate them. */
  readonly scopes: readonly Scope[];
  readonly bound?: { readonly target: unknown; readonly thisValue: unknown; readonly args: unknown[] };
}

interface Properties {
  readonly internalProperties?: Runtime.InternalPropertyDescriptor[];
  readonly privateProperties?: Runtime.InternalPropertyDescriptor[];
}

interface ScopeList extends ArrayLike<{ readonly description: string; readonly object: Scope }> {}

const GROUP = "hibana";
const BOX_NAME = "hibana.inspectorBox";
const BOX_EXPRESSION = `globalThis[Symbol.for("${BOX_NAME}")]`;

/** Live values cross to and from the inspector's ids through this object. */
const box: { value?: unknown } = {};
let connection: { session: Session; boxId: string } | undefined;

function connect(): { session: Session; boxId: string } {
  if (connection) return connection;
  const session = new (process.getBuiltinModule("node:inspector").Session)();
  session.connect();
  connection = { session, boxId: "" };
  const found = withGlobalBox(() =>
    post<Runtime.EvaluateReturnType>("Runtime.evaluate", { expression: BOX_EXPRESSION }),
  );
  connection.boxId = found.result.objectId ?? "";
  if (connection.boxId && canReadScopes()) return connection;

  session.disconnect();
  connection = undefined;
  throw new HibanaError(
    "CANNOT_SHIP",
    "This runtime does not show a function's variables through node:inspector. Run the driver on Node.js 20.19 or later, outside a vm sandbox.",
  );
}

function canReadScopes(): boolean {
  const marker = {};
  const [scope] = inspectFunction(() => marker).scopes;
  return scope !== undefined && Object.values(scope).includes(marker);
}

function withGlobalBox<T>(run: () => T): T {
  Reflect.set(globalThis, Symbol.for(BOX_NAME), box);
  try {
    return run();
  } finally {
    Reflect.deleteProperty(globalThis, Symbol.for(BOX_NAME));
  }
}

function post<T>(method: string, params: object = {}): T {
  const reply: { error?: Error | null; result?: unknown } = {};
  connect().session.post(method, params, (error, result) => Object.assign(reply, { error, result }));
  if (reply.error) throw reply.error;
  return reply.result as T;
}

function callOnBox(functionDeclaration: string, args: Runtime.CallArgument[] = []): Runtime.RemoteObject {
  const params = { objectId: connect().boxId, functionDeclaration, arguments: args, objectGroup: GROUP };
  return post<Runtime.CallFunctionOnReturnType>("Runtime.callFunctionOn", params).result;
}

function idOf(value: object): string | undefined {
  connect();
  box.value = value;
  return callOnBox("function () { return this.value; }").objectId;
}

function liveValue(remote: Runtime.RemoteObject | undefined): unknown {
  if (!remote || !(remote.objectId || remote.unserializableValue)) return remote?.value;
  const { objectId, unserializableValue } = remote;
  callOnBox("function (value) { this.value = value; }", [{ objectId, unserializableValue }]);
  return box.value;
}

function releasing<T>(run: () => T): T {
  connect();
  try {
    return run();
  } finally {
    box.value = undefined;
    post("Runtime.releaseObjectGroup", { objectGroup: GROUP });
  }
}

function propertiesOf(object: object): Properties {
  return post("Runtime.getProperties", { objectId: idOf(object), ownProperties: true, nonIndexedPropertiesOnly: true });
}

export function inspectFunction(fn: object): FunctionInternals {
  return releasing(() => {
    const internals = new Map(propertiesOf(fn).internalProperties?.map(({ name, value }) => [name, value]));
    if (internals.has("[[TargetFunction]]")) {
      const [target, thisValue, args] = ["[[TargetFunction]]", "[[BoundThis]]", "[[BoundArgs]]"].map((name) =>
        liveValue(internals.get(name)),
      );
      return { scopes: [], bound: { target, thisValue, args: Array.from(args as unknown[]) } };
    }
    const scopes = Array.from((liveValue(internals.get("[[Scopes]]")) as ScopeList | undefined) ?? []);
    return {
      location: internals.get("[[FunctionLocation]]")?.value,
      scopes: scopes.filter(({ description }) => description !== "Global").map(({ object }) => object),
    };
  });
}

/** An object's `#fields` in the order that they were defined, a base class's first. */
export function privateFieldsOf(object: object): [name: string, value: unknown][] {
  return releasing(() =>
    (propertiesOf(object).privateProperties ?? []).map(({ name, value }) => [name, liveValue(value)]),
  );
}

let debuggerUsers = 0;

/** The debugger is on only for a moment: while it is, `await` is several times slower. */
function withDebugger<T>(run: () => T): T {
  if (debuggerUsers++ === 0) post("Debugger.enable");
  try {
    return run();
  } finally {
    if (--debuggerUsers === 0) post("Debugger.disable");
  }
}

/** Calls `visit` for each script that is loaded. It may ask for `scriptSource` at no further cost. */
export function visitScripts(visit: (script: ScriptInfo) => void): void {
  const scripts: ScriptInfo[] = [];
  const collect = ({ params }: { params: ScriptInfo }): number => scripts.push(params);
  const { session } = connect();
  session.on("Debugger.scriptParsed", collect);
  withDebugger(() => {
    session.off("Debugger.scriptParsed", collect);
    for (const script of scripts) visit(script);
  });
}

export function scriptSource(scriptId: string): string {
  return withDebugger(() => post<Debugger.GetScriptSourceReturnType>("Debugger.getScriptSource", { scriptId }))
    .scriptSource;
}

/** `this` in the innermost running function whose position `matches`. Found by pausing for an instant. */
export function thisOfFrame(matches: (location: Debugger.Location) => boolean): unknown {
  let found: unknown;
  const { session } = connect();
  const onPause = ({ params }: { params: Debugger.PausedEventDataType }): void => {
    found = releasing(() => liveValue(params.callFrames.find((frame) => matches(frame.location))?.this));
  };
  session.once("Debugger.paused", onPause);
  withDebugger(() => post("Debugger.pause"));
  session.off("Debugger.paused", onPause);
  return found;
}

/** Evaluates `expression` inside the class `type`, where its `#names` are known. `construct` must run its constructor. */
export function evaluateInClass(type: object, expression: string, construct: () => void): unknown {
  return releasing(() =>
    withDebugger(() => {
      const condition = `(${BOX_EXPRESSION}.value = ${expression}, false)`;
      post("Debugger.setBreakpointOnFunctionCall", { objectId: idOf(type), condition });
      box.value = undefined;
      withGlobalBox(construct);
      return box.value;
    }),
  );
}
