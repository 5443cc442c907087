import type { Debugger, Runtime } from "node:inspector";
import { parseFrameName } from "../../capture/runtime/source-maps.ts";
import { HOOKS } from "../../capture/syntax/wrap-code.ts";
import { DATE_HOOK } from "../../plan/shipped-graph.ts";
import { ENGINE_SCRIPTS, isEngineScript } from "./engine-scripts.ts";
import type { Notification, Target } from "./protocol.ts";
import { ShippedScript } from "./shipped-script.ts";
import type { WorkerLink } from "./worker-link.ts";

/** One of the places in the driver's scripts that a breakpoint has resolved to. */
export interface Breakpoint {
  /** The id that the debugger knows. */
  readonly id: string;
  readonly location: Debugger.Location;
  readonly condition?: string;
}

/** The fields whose values mean something only in one process. */
const ID_FIELD = /^(objectId|\w+ObjectId|callFrameId|scriptId|breakpointId)$/;

/**
 * Shows a worker to the debugger as a part of the driver. A shipped function appears in the driver's script that it came
 * from, so the debugger's own source maps and breakpoints hold for it. Every other id gets the worker's name in front.
 */
export class WorkerView implements Target {
  readonly #link: WorkerLink;
  readonly #prefix: string;
  readonly #notify: (notification: Notification) => void;
  readonly #shipped = new Map<string, ShippedScript>();
  /** The scripts of packages, which the debugger is told of. */
  readonly #announced = new Set<string>();
  #breakpoints: Breakpoint[] = [];
  /** The debugger's id for each of the worker's breakpoints. */
  readonly #placed = new Map<string, string>();
  #queue: Promise<unknown> = Promise.resolve();
  readonly #listener = (notification: Notification): unknown => this.#inTurn(() => this.#receive(notification));

  constructor(link: WorkerLink, notify: (notification: Notification) => void) {
    this.#link = link;
    this.#prefix = `${link.name}:`;
    this.#notify = notify;
  }

  async open(): Promise<void> {
    this.#link.on("notification", this.#listener);
    await Promise.all([
      this.#link.tell("Debugger.enable"),
      this.#link.tell("Debugger.setBlackboxPatterns", { patterns: ENGINE_SCRIPTS }),
      // Each new script waits until its breakpoints are set.
      this.#link.tell("Debugger.setInstrumentationBreakpoint", { instrumentation: "beforeScriptExecution" }),
    ]);
  }

  /** Removes the breakpoints, and resumes the worker. */
  close(): void {
    this.#link.off("notification", this.#listener);
    this.#link.tell("Debugger.disable");
  }

  /** Whether a command names something of this worker's. */
  isNamedIn(params: object): boolean {
    return Object.entries(params).some(([field, value]) =>
      ID_FIELD.test(field) ? String(value).startsWith(this.#prefix) : value instanceof Object && this.isNamedIn(value),
    );
  }

  async post(method: string, params: object = {}): Promise<object> {
    const result = await this.#link.post(method, this.#toWorker(params) as object);
    return this.#toDebugger(method === "Runtime.getProperties" ? withoutHooks(result) : result) as object;
  }

  add(breakpoint: Breakpoint): Promise<unknown> {
    return this.#inTurn(async () => {
      this.#breakpoints.push(breakpoint);
      for (const script of this.#shipped.values()) await this.#place(breakpoint, script);
    });
  }

  remove(id: string): Promise<unknown> {
    return this.#inTurn(async () => {
      this.#breakpoints = this.#breakpoints.filter((breakpoint) => breakpoint.id !== id);
      for (const [breakpointId, owner] of this.#placed) {
        if (owner !== id) continue;
        this.#placed.delete(breakpointId);
        await this.#link.tell("Debugger.removeBreakpoint", { breakpointId });
      }
    });
  }

  /** Events are handled in order, so a pause never overtakes the scripts that it names. */
  #inTurn(work: () => Promise<unknown>): Promise<unknown> {
    this.#queue = this.#queue.then(work);
    return this.#queue;
  }

  async #receive({ method, params }: Notification): Promise<void> {
    if (method === "Debugger.scriptParsed") await this.#learn(params as Debugger.ScriptParsedEventDataType);
    else if (method === "Debugger.paused") await this.#paused(params as Debugger.PausedEventDataType);
    else if (method === "Debugger.resumed") this.#notify({ method, params });
  }

  async #learn(info: Debugger.ScriptParsedEventDataType): Promise<void> {
    const { scriptId, url } = info;
    const origin = parseFrameName(url);
    if (origin) {
      const found = await this.#link.tell<Debugger.GetScriptSourceReturnType>("Debugger.getScriptSource", { scriptId });
      if (!found) return;
      const script = new ShippedScript(info, origin, found.scriptSource);
      this.#shipped.set(scriptId, script);
      for (const breakpoint of this.#breakpoints) await this.#place(breakpoint, script);
    } else if (url === "") {
      // The engine's generated loops have no name for a pattern to match.
      const positions = [{ lineNumber: 0, columnNumber: 0 }];
      await this.#link.tell("Debugger.setBlackboxedRanges", { scriptId, positions });
    } else if (!isEngineScript(url)) {
      this.#announced.add(scriptId);
      this.#notify({ method: "Debugger.scriptParsed", params: { ...info, scriptId: this.#prefix + scriptId } });
    }
  }

  async #place({ id, location, condition }: Breakpoint, script: ShippedScript): Promise<void> {
    const params = { location: script.fromDriver(location), condition };
    if (!params.location) return;
    const placed = await this.#link.tell<Debugger.SetBreakpointReturnType>("Debugger.setBreakpoint", params);
    if (placed) this.#placed.set(placed.breakpointId, id);
  }

  async #paused(pause: Debugger.PausedEventDataType): Promise<unknown> {
    if (pause.reason === "instrumentation") return this.#link.tell("Debugger.resume");
    const callFrames = pause.callFrames.filter(({ location }) => this.#isShown(location));
    if (callFrames.length === 0) return this.#link.tell("Debugger.stepInto");
    const hitBreakpoints = pause.hitBreakpoints?.map((id) => this.#placed.get(id) ?? this.#prefix + id);
    const params = this.#toDebugger({ ...pause, callFrames, hitBreakpoints }) as object;
    return this.#notify({ method: "Debugger.paused", params });
  }

  #isShown(location: Debugger.Location): boolean {
    return this.#shipped.get(location.scriptId)?.isUsersCode(location) ?? this.#announced.has(location.scriptId);
  }

  #toDebugger(message: unknown): unknown {
    return convert(
      message,
      (id) => this.#prefix + id,
      (location) => this.#shipped.get(location.scriptId)?.toDriver(location),
    );
  }

  #toWorker(message: unknown): unknown {
    const newestFirst = [...this.#shipped.values()].reverse();
    return convert(
      message,
      (id) => id.replace(this.#prefix, ""),
      (location) => newestFirst.map((script) => script.fromDriver(location)).find(Boolean),
    );
  }
}

/** The variables that shipping adds around a function are not the user's. */
function withoutHooks(properties: object): object {
  const { result } = properties as Runtime.GetPropertiesReturnType;
  return { ...properties, result: result.filter(({ name }) => !HOOKS.includes(name) && !name.startsWith(DATE_HOOK)) };
}

/** Copies a message with other ids and places. */
function convert(
  message: unknown,
  convertId: (id: string) => string,
  convertPlace: (location: Debugger.Location) => Debugger.Location | undefined,
): unknown {
  if (!(message instanceof Object)) return message;
  if (Array.isArray(message)) return message.map((item) => convert(item, convertId, convertPlace));
  const isUsersValue = "type" in message && message.type === "object" && !("subtype" in message) && "value" in message;
  if (isUsersValue) return message;
  const place = "scriptId" in message && "lineNumber" in message && convertPlace(message as Debugger.Location);
  if (place) return { ...message, ...place };
  return Object.fromEntries(
    Object.entries(message).map(([field, value]) => [
      field,
      ID_FIELD.test(field) ? convertId(value) : convert(value, convertId, convertPlace),
    ]),
  );
}
