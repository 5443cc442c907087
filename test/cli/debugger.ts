import { EventEmitter, once } from "node:events";
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { generatedPositionFor, LEAST_UPPER_BOUND, originalPositionFor, TraceMap } from "@jridgewell/trace-mapping";
import { expect, onTestFinished } from "vitest";
import { WebSocket } from "ws";

/** Starts `hibana run` with these arguments, and attaches to it as an editor does. */
export async function debug(project, ...args: string[]) {
  const program = project.launch("run", ...args);
  onTestFinished(() => void program.child.kill("SIGKILL"));
  await expect.poll(() => program.output.stderr, { timeout: 60_000 }).toContain("Waiting for a debugger");
  const [url] = /ws:\/\/127\.0\.0\.1:\d+\/\S+/.exec(program.output.stderr);
  return { ...program, url, client: await Debugger.attach(url, project.cwd) };
}

/** A client of the inspector protocol that knows nothing of Hibana. */
export class Debugger {
  readonly scripts = new Map();
  readonly #events = new EventEmitter();
  readonly #pauses = [];
  readonly #socket: WebSocket;
  readonly #folder: string;
  #nextId = 0;

  static async attach(url: string, folder: string) {
    const socket = new WebSocket(url);
    await once(socket, "open");
    const client = new Debugger(socket, folder);
    await client.post("Runtime.enable");
    await client.post("Debugger.enable");
    return client;
  }

  constructor(socket: WebSocket, folder: string) {
    this.#socket = socket;
    this.#folder = folder;
    socket.on("error", () => {});
    socket.on("close", () => this.#events.emit("change"));
    socket.on("message", (data) => {
      const message = JSON.parse(String(data));
      if (message.method === "Debugger.scriptParsed") this.scripts.set(message.params.scriptId, message.params);
      if (message.method === "Debugger.paused") this.#pauses.push(message.params);
      this.#events.emit("id" in message ? `reply ${message.id}` : "change", message);
    });
  }

  async post(method: string, params = {}) {
    const id = this.#nextId++;
    this.#socket.send(JSON.stringify({ id, method, params }));
    const [{ result, error }] = await once(this.#events, `reply ${id}`);
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  }

  async detach() {
    this.#socket.close();
    await once(this.#socket, "close");
  }

  /** Sends a command that lets the program run. Gives the next pause, or undefined if the program ends first. */
  async go(method = "Debugger.resume", params = {}) {
    this.post(method, params).catch((error) => {
      // The job may finish, and its worker be stopped, before the worker's reply gets out.
      if (!error.message.endsWith("The worker has ended.")) throw error;
    });
    while (this.#pauses.length === 0 && this.#socket.readyState === WebSocket.OPEN) await once(this.#events, "change");
    const pause = this.#pauses.shift();
    return pause && { ...pause, frame: pause.callFrames[0], stack: pause.callFrames.map((each) => this.#place(each)) };
  }

  async resume() {
    this.post("Debugger.resume");
    while ((await once(this.#events, "change"))[0].method !== "Debugger.resumed");
  }

  start() {
    return this.go("Runtime.runIfWaitingForDebugger");
  }

  /** Where the line that has this text begins in the script that runs. A compiled file must have been loaded. */
  locate(file: string, text: string) {
    const lines = readFileSync(join(this.#folder, file), "utf8").split("\n");
    const lineNumber = lines.findIndex((line) => line.includes(text));
    const script = [...this.scripts.values()].findLast(({ url }) => basename(url) === file);
    const map = script && mapOf(script);
    if (!map) return { scriptId: script?.scriptId, lineNumber };
    const needle = { source: map.sources[0], line: lineNumber + 1, column: 0, bias: LEAST_UPPER_BOUND };
    const { line, column } = generatedPositionFor(map, needle);
    return { scriptId: script.scriptId, lineNumber: line - 1, columnNumber: column };
  }

  async breakAt(file: string, text: string, condition?: string): Promise<string> {
    const { lineNumber, columnNumber } = this.locate(file, text);
    const place = { urlRegex: `^file:.*/${file}$`, lineNumber, columnNumber, condition };
    return (await this.post("Debugger.setBreakpointByUrl", place)).breakpointId;
  }

  async evaluate({ callFrameId }, expression: string) {
    const params = { callFrameId, expression, returnByValue: true };
    return (await this.post("Debugger.evaluateOnCallFrame", params)).result.value;
  }

  /** What the debugger's panel of variables shows, apart from the globals. */
  async variables({ scopeChain }) {
    const variables = {};
    for (const { object } of scopeChain.filter(({ type }) => type !== "global").reverse()) {
      const { result } = await this.post("Runtime.getProperties", { objectId: object.objectId });
      for (const { name, value } of result) {
        const copy = { objectId: value?.objectId, functionDeclaration: "function () { return this; }" };
        const copied = copy.objectId && (await this.post("Runtime.callFunctionOn", { ...copy, returnByValue: true }));
        variables[name] = (copied ? copied.result : value)?.value;
      }
    }
    return variables;
  }

  sourceOf(file: string) {
    return mapOf([...this.scripts.values()].findLast(({ url }) => basename(url) === file)).sourcesContent[0];
  }

  /** `file:line`, in the source as written. */
  #place({ location: { scriptId, lineNumber, columnNumber } }) {
    const script = this.scripts.get(scriptId);
    const map = mapOf(script);
    const { line } = map ? originalPositionFor(map, { line: lineNumber + 1, column: columnNumber }) : {};
    return `${basename(script.url)}:${map ? line : lineNumber + 1}`;
  }
}

function mapOf({ sourceMapURL }) {
  const [, base64] = /^data:.*base64,(.*)/.exec(sourceMapURL ?? "") ?? [];
  return base64 && new TraceMap(Buffer.from(base64, "base64").toString());
}
