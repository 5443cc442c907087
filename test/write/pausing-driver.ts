import { store } from "./saving.ts";

/** The operations that change what a store holds. */
export const CHANGES = /^(write|writeIfAbsent|stage|publish|discard|delete|deleteFolder)$/;

/** A driver whose storage operations can be held up, as those of a paused process are. */
export class PausingDriver {
  readonly paused: Promise<void>;
  /** Whether its deletes pass over their ETag, as they do on some S3-compatible stores. */
  ignoresEtags = false;
  #isPaused = false;
  #onPause = () => {};
  #wake = () => {};
  readonly #woken = new Promise<void>((resolve) => (this.#wake = resolve));
  readonly #running = new Set<Promise<unknown>>();
  readonly #pausesAt: (method: string, url: string) => boolean;
  #outcome: Promise<string> = Promise.resolve("not started");

  constructor(pausesAt: (method: string, url: string) => boolean) {
    this.#pausesAt = pausesAt;
    this.paused = new Promise((resolve) => (this.#onPause = resolve));
  }

  /** Gives "paused", "saved" or the error's message. */
  run(program: (store: object) => Promise<unknown>): Promise<string> {
    this.#outcome = program(this.#store()).then(
      () => "saved",
      (error) => error.message,
    );
    return Promise.race([this.#outcome, this.paused.then(() => "paused")]);
  }

  wake(): Promise<string> {
    this.#wake();
    return this.#outcome;
  }

  async #step<T>(method: string, url: string, work: () => Promise<T>): Promise<T> {
    if (!this.#isPaused && this.#pausesAt(method, url)) {
      this.#isPaused = true;
      void Promise.allSettled(this.#running).then(this.#onPause);
    }
    if (this.#isPaused) await this.#woken;
    const running = work();
    this.#running.add(running);
    return running;
  }

  #store() {
    const deleteEach = async (urls, options) => {
      for (const url of urls) {
        await this.#step("delete", url, async () => {
          if (this.ignoresEtags && options?.etag !== undefined) return store.delete([url]);
          // LocalStack passes over a delete's ETag, so the condition that AWS documents is applied here.
          if (options?.etag !== undefined && (await store.stat(url))?.version !== options.etag) return;
          await store.delete([url], options);
        });
      }
    };
    const openWriter = (url) => {
      const writer = store.openWriter(url);
      const stage = () => this.#step("stage", url, () => writer.stage());
      return { write: (bytes) => writer.write(bytes), stage, abort: () => writer.abort() };
    };
    const special = { delete: deleteEach, openWriter, stream: store.stream.bind(store) };
    return new Proxy(store, {
      get: (target, method: string) =>
        special[method] ?? ((...args) => this.#step(method, args[0].url ?? args[0], () => target[method](...args))),
    });
  }
}
