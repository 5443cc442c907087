import { type Debugger, Session } from "node:inspector";
import type { WebSocket } from "ws";
import { withEmbeddedSources } from "./embed-sources.ts";
import { ENGINE_SCRIPTS, isUsersScript, startingWith } from "./engine-scripts.ts";
import { type Notification, READY, respond, type Target, targetOf } from "./protocol.ts";
import type { WorkerLink } from "./worker-link.ts";
import { type Breakpoint, WorkerView } from "./worker-view.ts";

/** These go to the process whose pause the debugger is showing. */
const STEPPING = /^Debugger\.(resume|step(Over|Into|Out)|continueToLocation|setVariableValue|setReturnValue)$/;
/** These hold for every process, also for workers that start later. */
const SETTINGS = /^Debugger\.set(PauseOnExceptions|BreakpointsActive|SkipAllPauses)$/;
/** These would attach the debugger to Hibana's own threads, and pausing this one would cut the connection. */
const THREAD_DOMAINS = /^(NodeWorker|Target)\./;

interface Options {
  /** The URL of the program, if it is to pause before its first statement. */
  readonly stopAtStartOf?: string;
  onReady(): void;
}

/** One attached debugger. Its commands go to the driver or to a worker, and it is shown one pause at a time. */
export class DebuggerConnection implements Target {
  readonly #socket: WebSocket;
  readonly #options: Options;
  readonly #session = new Session();
  readonly #driver = targetOf(this.#session);
  readonly #workers = new Set<WorkerView>();
  readonly #settings = new Map<string, object>();
  /** Has an entry for each of the debugger's breakpoints. */
  readonly #conditions = new Map<string, string | undefined>();
  #breakpoints: Breakpoint[] = [];
  /** The first is the one that the debugger is showing. */
  #pauses: { readonly target: Target; readonly event: Notification }[] = [];
  #isPauseWanted = false;
  #wasDriverAskedToPause = false;
  /** The ids of the driver's scripts that are neither a package's nor the engine's. */
  readonly #usersScripts = new Set<string>();
  #startBreakpointId?: string;
  #inspectorScriptId?: string;

  constructor(socket: WebSocket, options: Options) {
    this.#socket = socket;
    this.#options = options;
    this.#session.connectToMainThread();
    this.#session.on("inspectorNotification", (event) => this.#fromDriver(event));
    socket.on("message", (data) => this.#answer(String(data)));
  }

  /** Resolves once the worker has the debugger's breakpoints and settings. */
  async include(link: WorkerLink): Promise<void> {
    const worker: WorkerView = new WorkerView(link, (event) => this.#forward(worker, event));
    this.#workers.add(worker);
    link.once("ended", () => {
      this.#workers.delete(worker);
      this.#forward(worker, { method: "Debugger.resumed", params: {} });
    });
    await Promise.all([
      worker.open(),
      ...[...this.#settings].map(([method, params]) => link.tell(method, params)),
      ...this.#breakpoints.map((breakpoint) => worker.add(breakpoint)),
    ]);
  }

  /** The program runs on without the debugger. */
  close(): void {
    for (const worker of this.#workers) worker.close();
    this.#session.disconnect();
  }

  async post(method: string, params: object = {}): Promise<object> {
    if (STEPPING.test(method)) return (this.#pauses[0]?.target ?? this.#driver).post(method, params);
    const owner = [...this.#workers].find((worker) => worker.isNamedIn(params));
    if (owner) return owner.post(method, params);
    if (THREAD_DOMAINS.test(method)) return {};
    if (SETTINGS.test(method)) {
      this.#settings.set(method, params);
      return this.#postToAll(method, params);
    }
    switch (method) {
      case "Debugger.pause":
        this.#isPauseWanted = true;
        this.#wasDriverAskedToPause = true;
        return this.#postToAll(method, params);
      case "Debugger.enable":
        return (await Promise.all([this.#driver.post(method, params), this.#ignore([])]))[0];
      case "Debugger.setBlackboxPatterns":
        return this.#ignore((params as Debugger.SetBlackboxPatternsParameterType).patterns);
      case "Debugger.setBreakpoint":
      case "Debugger.setBreakpointByUrl":
        return this.#setBreakpoint(method, params);
      case "Debugger.removeBreakpoint":
        return this.#removeBreakpoint(params as Debugger.RemoveBreakpointParameterType);
      case READY:
        return this.#start();
      default:
        return this.#driver.post(method, params);
    }
  }

  async #answer(text: string): Promise<void> {
    try {
      this.#send(await respond(this, JSON.parse(text)));
    } catch {
      this.#socket.terminate();
    }
  }

  async #start(): Promise<object> {
    const { stopAtStartOf, onReady } = this.#options;
    if (stopAtStartOf && !this.#startBreakpointId) {
      const place = { urlRegex: `${startingWith(stopAtStartOf)}$`, lineNumber: 0 };
      await this.#driver.post("Debugger.enable");
      const set = await this.#driver.post("Debugger.setBreakpointByUrl", place);
      this.#startBreakpointId = (set as Debugger.SetBreakpointByUrlReturnType).breakpointId;
    }
    onReady();
    return {};
  }

  #ignore(patterns: readonly string[]): Promise<object> {
    return this.#driver.post("Debugger.setBlackboxPatterns", { patterns: [...patterns, ...ENGINE_SCRIPTS] });
  }

  /** The driver has every script of the user's, so it finds the places, and the workers copy them. */
  async #setBreakpoint(method: string, params: { condition?: string }): Promise<object> {
    const result = await this.#driver.post(method, params);
    const set = result as Debugger.SetBreakpointReturnType | Debugger.SetBreakpointByUrlReturnType;
    this.#conditions.set(set.breakpointId, params.condition);
    const locations = "locations" in set ? set.locations : [set.actualLocation];
    await Promise.all(locations.map((location) => this.#share(set.breakpointId, location)));
    return result;
  }

  #share(id: string, location: Debugger.Location): Promise<unknown> {
    const breakpoint = { id, location, condition: this.#conditions.get(id) };
    this.#breakpoints.push(breakpoint);
    return this.#inEachWorker((worker) => worker.add(breakpoint));
  }

  async #removeBreakpoint({ breakpointId }: Debugger.RemoveBreakpointParameterType): Promise<object> {
    this.#conditions.delete(breakpointId);
    this.#breakpoints = this.#breakpoints.filter(({ id }) => id !== breakpointId);
    const [result] = await Promise.all([
      this.#driver.post("Debugger.removeBreakpoint", { breakpointId }),
      this.#inEachWorker((worker) => worker.remove(breakpointId)),
    ]);
    return result;
  }

  async #postToAll(method: string, params: object): Promise<object> {
    const inWorkers = this.#inEachWorker((worker) => worker.post(method, params));
    return (await Promise.all([this.#driver.post(method, params), inWorkers]))[0];
  }

  /** One process has paused, so the others need not. V8 forgets such a request when breakpoints are switched off. */
  #withdrawPause(): void {
    const method = "Debugger.setBreakpointsActive";
    this.#isPauseWanted = false;
    for (const params of [{ active: false }, this.#settings.get(method) ?? { active: true }]) {
      this.#postToAll(method, params).catch(() => {});
    }
  }

  #inEachWorker(work: (worker: WorkerView) => Promise<unknown>): Promise<unknown> {
    return Promise.allSettled([...this.#workers].map(work));
  }

  #fromDriver({ method, params }: Notification): void {
    if (method === "Debugger.scriptParsed") {
      const script = params as Debugger.ScriptParsedEventDataType;
      if (script.url === "node:inspector") this.#inspectorScriptId = script.scriptId;
      if (isUsersScript(script.url)) this.#usersScripts.add(script.scriptId);
      this.#send({ method, params: withEmbeddedSources(script) });
    } else if (method === "Debugger.breakpointResolved") {
      const { breakpointId, location } = params as Debugger.BreakpointResolvedEventDataType;
      if (this.#conditions.has(breakpointId)) this.#share(breakpointId, location);
      if (breakpointId !== this.#startBreakpointId) this.#send({ method, params });
    } else if (method === "Debugger.paused") {
      this.#driverPaused(params as Debugger.PausedEventDataType);
    } else {
      this.#forward(this.#driver, { method, params });
    }
  }

  #driverPaused(pause: Debugger.PausedEventDataType): void {
    const scriptIds = pause.callFrames.map(({ location }) => location.scriptId);
    // Shipping an arrow function pauses the driver for an instant, to find its `this`.
    const isForShipping = scriptIds[0] === this.#inspectorScriptId;
    // The pause button can catch a driver that only waits for its tasks.
    const isIdle =
      this.#wasDriverAskedToPause &&
      !pause.hitBreakpoints?.length &&
      !scriptIds.some((id) => this.#usersScripts.has(id));
    this.#wasDriverAskedToPause = false;
    if (isForShipping || isIdle) {
      this.#driver.post("Debugger.resume").catch(() => {});
      return;
    }
    const hitBreakpoints = pause.hitBreakpoints?.filter((id) => id !== this.#startBreakpointId);
    const isAtStart = hitBreakpoints?.length !== pause.hitBreakpoints?.length;
    const params = isAtStart ? { ...pause, hitBreakpoints, reason: "Break on start" } : pause;
    this.#forward(this.#driver, { method: "Debugger.paused", params });
  }

  #forward(target: Target, event: Notification): void {
    if (event.method === "Debugger.paused") {
      if (this.#isPauseWanted) this.#withdrawPause();
      if (this.#pauses.push({ target, event }) === 1) this.#send(event);
    } else if (event.method === "Debugger.resumed") {
      const wasShown = this.#pauses[0]?.target === target;
      this.#pauses = this.#pauses.filter((pause) => pause.target !== target);
      if (wasShown) this.#send(event);
      if (wasShown && this.#pauses.length > 0) this.#send(this.#pauses[0].event);
    } else {
      this.#send(event);
    }
  }

  #send(message: object): void {
    this.#socket.send(JSON.stringify(message));
  }
}
