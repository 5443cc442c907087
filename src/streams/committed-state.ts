import { text } from "../api/arguments.ts";
import type { MethodCall } from "../api/method-call.ts";
import type { Rdd } from "../api/rdd.ts";
import type { ShippedValue } from "../plan/shipped-value.ts";
import { resolveUrl } from "../storage/urls.ts";
import { readPosition } from "./commit-log.ts";
import { stateRdd } from "./state/stream-state.ts";
import { StreamFolder } from "./stream-folder.ts";

/** A named state of any stream, as the last commit has it when the RDD is first used. */
export function committedState<K, V>(call: MethodCall, dir: string, name: string, classes?: ShippedValue): Rdd<[K, V]> {
  const { driver } = call;
  const folder = new StreamFolder(driver.backend.store, resolveUrl(text("streamState's dir", dir)));
  const location = { driver, dir: folder.dir, folder: folder.stateFolder };
  const load = async () => ({ location, description: (await readPosition(folder)).state });
  return stateRdd<K, V>(call, text("streamState's name", name), load, classes);
}
