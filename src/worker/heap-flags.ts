// The launcher imports this before anything else. V8 has sized its heap by then, and reads those flags no more. But
// while any flag is set, Node cannot use the compiled code that it ships for its own modules, and compiles each anew.
import { setFlagsFromString } from "node:v8";

const HEAP_SIZE_FLAG = /^(--[a-z-]+-space-size)=/;

for (const argument of process.execArgv) {
  const flag = HEAP_SIZE_FLAG.exec(argument)?.[1];
  if (flag) setFlagsFromString(`${flag}=0`);
}
