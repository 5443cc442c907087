/**
 * A mutex for each subject. A caller sees the previous caller's finished work, or does the work itself if that failed.
 */
export class Turns<Subject extends object> {
  readonly #last = new WeakMap<Subject, Promise<unknown>>();

  /** Runs `work` once all earlier work on the same subject has ended. */
  take<T>(subject: Subject, work: () => Promise<T>): Promise<T> {
    const turn = (this.#last.get(subject) ?? Promise.resolve()).then(work);
    const ended = (): void => {};
    this.#last.set(subject, turn.then(ended, ended));
    return turn;
  }
}
