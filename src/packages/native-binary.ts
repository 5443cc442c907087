// Reads from a compiled file what it can run on. Lambda is Linux, so only the ELF format is looked into.
import { closeSync, openSync, readSync } from "node:fs";
import type { NodeRuntime } from "../plan/package-files.ts";

type Read = (position: number, length: number) => Buffer;

const ELF_64_BIT = "7f454c460201";
/** How programs start: ELF, Mach-O for one processor and for several, and Windows. */
const PROGRAM_START = /^(7f454c46|cffaedfe|cafebabe0000000|4d5a)/;
const ELF_MACHINES: Readonly<Record<string, number>> = { x64: 62, arm64: 183 };
const DYNAMIC_SYMBOLS = 11;
const REGISTERS_ADDON = /^(napi|node)_(register_module|module_register)/;

export function isProgram(file: string): boolean {
  return reading(file, (read) => PROGRAM_START.test(read(0, 8).toString("hex")));
}

/** A `.node` file may also be a plain library, such as an extension of SQLite that was built along with the addon. */
export function isAddon(file: string): boolean {
  const names = reading(file, (read) => (isElf(read(0, 64)) ? linkedNames(read, read(0, 64)) : []));
  return names.length === 0 || names.some((name) => REGISTERS_ADDON.test(name));
}

/** `builtForAbi` is taken as the ABI of an addon that needs one and does not name it. */
export function runsOn(file: string, runtime: NodeRuntime, builtForAbi: string): boolean {
  const names = reading(file, (read) => {
    const header = read(0, 64);
    const isForProcessor =
      runtime.os === "linux" && isElf(header) && header.readUInt16LE(18) === ELF_MACHINES[runtime.cpu];
    return isForProcessor ? linkedNames(read, header) : undefined;
  });
  if (!names) return false;
  const libc = names.includes("libc.so.6") ? "glibc" : names.some((name) => /^libc\.(musl|so$)/.test(name)) && "musl";
  const glibcMinor = (version: string | undefined): number => Number(/\b(?:GLIBC_)?2\.(\d+)/.exec(version ?? "")?.[1]);
  const needsNewerGlibc = names.some(
    (name) => name.startsWith("GLIBC_") && glibcMinor(name) > glibcMinor(runtime.glibcVersion),
  );
  const abi = abiOf(file, names, builtForAbi);
  return (!libc || libc === runtime.libc) && !needsNewerGlibc && (abi === undefined || abi === runtime.nodeAbi);
}

/** An addon that uses Node-API alone runs on any Node. One that calls V8 runs on one ABI. */
function abiOf(file: string, names: readonly string[], builtForAbi: string): string | undefined {
  const named = names.map((name) => /^node_register_module_v(\d+)$/.exec(name)?.[1]).find(Boolean);
  if (named || !names.some((name) => name.startsWith("_ZN2v8"))) return named;
  return /.*(?:\babi|\bnode-v)(\d{2,3})\b(?!\.\d)/.exec(file)?.[1] ?? builtForAbi;
}

function isElf(header: Buffer): boolean {
  return header.toString("hex").startsWith(ELF_64_BIT);
}

/** The libraries, versions and symbols that the file imports or exports. */
function linkedNames(read: Read, header: Buffer): string[] {
  const [start, size, count] = [Number(header.readBigUInt64LE(40)), header.readUInt16LE(58), header.readUInt16LE(60)];
  const sections = Array.from({ length: count }, (_, index) => read(start + index * size, 64));
  const symbols = sections.find((section) => section.readUInt32LE(4) === DYNAMIC_SYMBOLS);
  const strings = symbols && sections[symbols.readUInt32LE(40)];
  if (!strings) return [];
  return read(Number(strings.readBigUInt64LE(24)), Number(strings.readBigUInt64LE(32)))
    .toString("latin1")
    .split("\0");
}

/** Bytes past the end of the file read as zeros. */
function reading<T>(file: string, use: (read: Read) => T): T {
  const descriptor = openSync(file, "r");
  try {
    return use((position, length) => {
      const bytes = Buffer.alloc(length);
      readSync(descriptor, bytes, 0, length, position);
      return bytes;
    });
  } finally {
    closeSync(descriptor);
  }
}
