/** What a context does when its process is about to end. */
export interface ExitDuties {
  /** The program has run out of things to do, or has been told to end. */
  stop(reason: string): Promise<void>;
  /** Ctrl-C, in a program that handles the signal itself and may go on. */
  cancelJobs(reason: string): void;
  /** No more can be awaited. */
  exitNow(): void;
}

const living = new Set<ExitDuties>();

async function stopAll(reason: string): Promise<void> {
  await Promise.allSettled([...living].map((duties) => duties.stop(reason)));
}

async function onSignal(signal: NodeJS.Signals): Promise<void> {
  const reason = `The program got ${signal}.`;
  if (process.listenerCount(signal) > 1 + onlookers()) {
    if (signal === "SIGINT") for (const duties of living) duties.cancelJobs(reason);
    return;
  }
  // With the listener gone, a second Ctrl-C ends the program at once. The onlookers must not find it gone yet.
  process.nextTick(() => process.off(signal, onSignal));
  await stopAll(reason);
  if (onlookers() > 0) process.emit(signal, signal);
  else process.kill(process.pid, signal);
}

/**
 * The listeners of the signal-exit package, which execa, ora and many more bring along. Like this file's, they end
 * the process only if nobody else listens, so each would leave that to the other.
 */
function onlookers(): number {
  const emitters: ({ count: number } | undefined)[] = [
    Reflect.get(globalThis, Symbol.for("signal-exit emitter")),
    Reflect.get(process, "__signal_exit_emitter__"),
  ];
  return emitters.reduce((sum, emitter) => sum + (emitter?.count ?? 0), 0);
}

const listeners: Record<string, (signal: NodeJS.Signals) => unknown> = {
  beforeExit: () => stopAll("The program ended."),
  exit: () => {
    for (const duties of living) duties.exitNow();
  },
  SIGINT: onSignal,
  SIGTERM: onSignal,
  SIGHUP: onSignal,
};

/** Listens only while some context lives. Returns the function that ends the watch. */
export function watchProcessExit(duties: ExitDuties): () => void {
  const events: NodeJS.EventEmitter = process;
  // First in line, or a listener that the program added with `once` would be gone before it is counted.
  if (living.size === 0) for (const entry of Object.entries(listeners)) events.prependListener(...entry);
  living.add(duties);
  return () => {
    living.delete(duties);
    if (living.size === 0) for (const entry of Object.entries(listeners)) events.off(...entry);
  };
}
