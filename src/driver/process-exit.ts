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
  if (process.listenerCount(signal) > 1) {
    if (signal === "SIGINT") for (const duties of living) duties.cancelJobs(reason);
    return;
  }
  // With the listener gone, a second Ctrl-C ends the program at once.
  process.off(signal, onSignal);
  await stopAll(reason);
  process.kill(process.pid, signal);
}

const listeners: Record<string, (signal: NodeJS.Signals) => unknown> = {
  beforeExit: () => stopAll("The program ended."),
  exit: () => {
    for (const duties of living) duties.exitNow();
  },
  SIGINT: onSignal,
  SIGTERM: onSignal,
};

/** Listens only while some context lives. Returns the function that ends the watch. */
export function watchProcessExit(duties: ExitDuties): () => void {
  if (living.size === 0) for (const [event, listener] of Object.entries(listeners)) process.on(event, listener);
  living.add(duties);
  return () => {
    living.delete(duties);
    if (living.size === 0) for (const [event, listener] of Object.entries(listeners)) process.off(event, listener);
  };
}
