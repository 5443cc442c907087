// The messages of V8's inspector protocol, and those between the command and its debugger server.
import type { Session } from "node:inspector";

export interface Command {
  readonly id: number;
  readonly method: string;
  readonly params?: object;
}

export interface Response {
  readonly id: number;
  readonly result?: object;
  readonly error?: { readonly code: number; readonly message: string };
}

export interface Notification {
  readonly method: string;
  readonly params: object;
}

/** One process's inspector. */
export interface Target {
  post(method: string, params?: object): Promise<object>;
}

export interface ServerSettings {
  readonly port: number;
  readonly programUrl: string;
  readonly stopsAtStart: boolean;
}

export interface ServerAddresses {
  readonly forDebugger: string;
  readonly forWorkers: string;
}

/** A debugger sends this once it has set its breakpoints. */
export const READY = "Runtime.runIfWaitingForDebugger";

const SERVER_ERROR = -32000;

export function targetOf(session: Session): Target {
  return {
    post: (method, params) =>
      new Promise((resolve, reject) => {
        session.post(method, params, (error, result) => (error ? reject(error) : resolve(result ?? {})));
      }),
  };
}

export async function respond(target: Target, { id, method, params }: Command): Promise<Response> {
  try {
    return { id, result: await target.post(method, params) };
  } catch (error) {
    // Node folds the protocol's code into its message.
    const { message } = error as Error;
    const [, code = SERVER_ERROR, text = message] = /^Inspector error (-?\d+): (.*)/s.exec(message) ?? [];
    return { id, error: { code: Number(code), message: text } };
  }
}
