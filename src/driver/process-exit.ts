/** What a context does when its process is about to end. */
export interface ExitHandlers {
  /** The program has run out of things to do, or has been told to end. */
  stop(reason: string): Promise<void>;
  /** The user pressed Ctrl-C, in a program that handles the signal itself and may go on. */
  cancelJobs(reason: string): void;
  /** The process is exiting, so nothing more can be awaited. */
  exitNow(): void;
}

const contexts = new Set<ExitHandlers>();

async function stopAll(reason: string): Promise<void> {
  await Promise.allSettled([...contexts].map((handlers) => handlers.stop(reason)));
}

async function onSignal(signal: NodeJS.Signals): Promise<void> {
  const reason = `The program got ${signal}.`;
  if (process.listenerCount(signal) > 1) {
    if (signal === "SIGINT") for (const handlers of contexts) handlers.cancelJobs(reason);
    leaveToOtherListeners(signal);
    return;
  }
  // With the listener gone, a second Ctrl-C ends the program at once.
  process.off(signal, onSignal);
  await stopAll(reason);
  process.kill(process.pid, signal);
}

/**
 * Many libraries end the process only if nobody else listens, as this file does, so each would wait for the other.
 * This listener steps aside while the others run. It is back as soon as the last of them leaves, in time to hear the
 * signal that such a library then sends again.
 */
function leaveToOtherListeners(signal: NodeJS.Signals): void {
  const listenAgain = (): void => {
    process.off("removeListener", listenIfAlone);
    const isListening = process.listeners(signal).includes(onSignal);
    if (contexts.size > 0 && !isListening) process.prependListener(signal, onSignal);
  };
  const listenIfAlone = (): void => {
    if (process.listenerCount(signal) === 0) listenAgain();
  };
  process.off(signal, onSignal).on("removeListener", listenIfAlone);
  process.nextTick(listenAgain);
}

const listeners: Record<string, (signal: NodeJS.Signals) => unknown> = {
  beforeExit: () => stopAll("The program ended."),
  exit: () => {
    for (const handlers of contexts) handlers.exitNow();
  },
  SIGINT: onSignal,
  SIGTERM: onSignal,
  SIGHUP: onSignal,
};

/** Listens only while some context lives. Returns the function that ends the watch. */
export function watchProcessExit(handlers: ExitHandlers): () => void {
  const events: NodeJS.EventEmitter = process;
  // These listeners go first. Otherwise one that the program added with `once` would be gone before it is counted.
  if (contexts.size === 0) for (const entry of Object.entries(listeners)) events.prependListener(...entry);
  contexts.add(handlers);
  return () => {
    contexts.delete(handlers);
    if (contexts.size === 0) for (const entry of Object.entries(listeners)) events.off(...entry);
  };
}
