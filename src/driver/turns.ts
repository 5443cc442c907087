const lastTurns = new WeakMap<object, Promise<unknown>>();

/**
 * Runs `work` once all earlier work on the same subject has ended. Actions may run at the same time, and what one
 * of them has fixed about an RDD the next finds done; if it failed or was cancelled, the next does it itself.
 */
export function inTurn<T>(subject: object, work: () => Promise<T>): Promise<T> {
  const turn = (lastTurns.get(subject) ?? Promise.resolve()).then(work);
  const ended = (): void => {};
  lastTurns.set(subject, turn.then(ended, ended));
  return turn;
}
