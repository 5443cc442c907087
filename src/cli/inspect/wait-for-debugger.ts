import { once } from "node:events";
import { pathToFileURL } from "node:url";
import { Worker as Thread } from "node:worker_threads";
import { HibanaError, messageOf } from "../../core/errors.ts";
import { announceDebugging, refuseLambda } from "../../plan/debugging.ts";
import { say } from "../terminal.ts";
import type { ServerAddresses, ServerSettings } from "./protocol.ts";

export interface InspectFlags {
  readonly inspect?: boolean;
  readonly inspectBrk?: boolean;
  readonly inspectPort?: number;
}

/** Node's own, where editors and DevTools look by default. */
const DEFAULT_PORT = 9229;

/** Opens the debugger's port, and resolves once a debugger has attached and set its breakpoints. */
export async function waitForDebugger(program: string, flags: InspectFlags): Promise<void> {
  refuseLambda(process.env.HIBANA_BACKEND);
  const { inspectPort: port = DEFAULT_PORT, inspectBrk: stopsAtStart = false } = flags;
  const workerData: ServerSettings = { port, programUrl: pathToFileURL(program).href, stopsAtStart };
  // The server has a thread of its own, because a breakpoint in the driver stops this one.
  const server = new Thread(new URL("./cli-inspect-server.js", import.meta.url), { workerData });
  const [{ forDebugger, forWorkers }]: ServerAddresses[] = await once(server, "message").catch((error) => {
    const remedy = "Choose another port with --inspect-port.";
    throw new HibanaError("BAD_ARGUMENT", `Cannot listen for a debugger (${messageOf(error)}). ${remedy}`);
  });
  const preload = new URL("./cli-inspect-worker.js", import.meta.url);
  preload.searchParams.set("server", forWorkers);
  announceDebugging({ workerFlags: [`--import=${preload}`] });

  // Editors look for this line, which is Node's.
  say(`Debugger listening on ${forDebugger}`);
  say("Waiting for a debugger. Attach your editor, or open chrome://inspect.");
  await once(server, "message");
  server.unref();
}
