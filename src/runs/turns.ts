// The runs of one schedule take numbered turns, so that only one of them goes at a time.
import { hasCode } from "../core/errors.ts";
import { baseName, joinUrl } from "../storage/urls.ts";
import { hasEnded, type Run, type RunStore } from "./run-store.ts";

const DIGITS = 12;

export interface Turn {
  readonly isTaken: boolean;
  /** The run that had the turn before, or still has it. */
  readonly previous?: Run;
}

/** A run that is retried keeps its turn. Of two that ask at once, a conditional put of the next number picks one. */
export async function takeTurn(runs: RunStore, schedule: string, runId: string): Promise<Turn> {
  const { store } = runs;
  const folder = joinUrl(runs.folder, "turns", schedule);
  const listTurns = async (): Promise<string[]> => (await store.list(folder)).map(({ url }) => url);

  const last = (await listTurns()).at(-1);
  let previous: Run | undefined;
  if (last) {
    // The turn has gone if it expired or a later run took the next. Then the put and the listing below decide.
    const holder = await store.read(last).then(String, (error: unknown) => {
      if (!hasCode(error, "NOT_FOUND")) throw error;
    });
    if (holder === runId) return { isTaken: true };
    previous = holder ? await runs.find(holder) : undefined;
    if (previous && !hasEnded(previous)) return { isTaken: false, previous };
  }

  const next = joinUrl(folder, String(last ? Number(baseName(last)) + 1 : 0).padStart(DIGITS, "0"));
  if (!(await store.writeIfAbsent(next, Buffer.from(runId)))) return { isTaken: false };
  // Old turns are deleted, so a run that was paused may have won a number that is long past.
  const turns = await listTurns();
  if (turns.at(-1) !== next) return { isTaken: false };
  await store.delete(turns.slice(0, -1));
  return { isTaken: true, previous };
}
