import { EventEmitter } from "node:events";
import type { WebSocket } from "ws";
import type { Notification, Response, Target } from "./protocol.ts";

let linksMade = 0;

/** A worker's inspector, reached through the socket that the worker opened. It outlasts any one debugger. */
export class WorkerLink extends EventEmitter<{ notification: [Notification]; ended: [] }> implements Target {
  readonly name: string = `worker${linksMade++}`;
  readonly #socket: WebSocket;
  readonly #waiting = new Map<number, (response: Response) => void>();
  #nextId = 0;

  constructor(socket: WebSocket) {
    super();
    this.#socket = socket;
    socket.on("message", (data) => {
      const message: Response | Notification = JSON.parse(String(data));
      if ("id" in message) this.#settle(message);
      else this.emit("notification", message);
    });
    socket.on("error", () => {});
    socket.on("close", () => {
      for (const id of this.#waiting.keys()) this.#fail(id);
      this.emit("ended");
    });
  }

  post(method: string, params?: object): Promise<object> {
    const id = this.#nextId++;
    return new Promise((resolve, reject) => {
      this.#waiting.set(id, ({ result = {}, error }) => (error ? reject(new Error(error.message)) : resolve(result)));
      this.#socket.send(JSON.stringify({ id, method, params }), (error) => error && this.#fail(id));
    });
  }

  /** Never rejects: a worker may end, or forget a script, at any moment. */
  tell<Result = object>(method: string, params?: object): Promise<Result | undefined> {
    return this.post(method, params).catch(() => undefined) as Promise<Result | undefined>;
  }

  #fail(id: number): void {
    this.#settle({ id, error: { code: 0, message: "The worker has ended." } });
  }

  #settle(response: Response): void {
    this.#waiting.get(response.id)?.(response);
    this.#waiting.delete(response.id);
  }
}
