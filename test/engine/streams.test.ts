import type { Context } from "hibana";
import { newFolder, shareContext } from "../support/contexts.ts";
import { streamsContract } from "./support/streams-contract.ts";

let sc: Context;
shareContext((context) => (sc = context));

streamsContract(() => sc, newFolder);
