import { familySync, GLIBC, versionSync } from "detect-libc";
import type { NodeRuntime } from "../plan/package-files.ts";
import type { Manifest } from "./installed-package.ts";

export function ownRuntime(): NodeRuntime {
  const libc = familySync() ?? undefined;
  return {
    os: process.platform,
    cpu: process.arch,
    libc,
    glibcVersion: (libc === GLIBC && versionSync()) || undefined,
    nodeVersion: process.versions.node.split(".")[0],
    nodeAbi: process.versions.modules,
  };
}

export function describeRuntime({ os, cpu, libc, glibcVersion, nodeVersion }: NodeRuntime): string {
  const library = [libc, glibcVersion].filter(Boolean).join(" ");
  return `${os} ${cpu} with ${library && `${library} and `}Node ${nodeVersion}`;
}

/** Whether npm would install the package there. */
export function isMeantFor(manifest: Manifest, runtime: NodeRuntime): boolean {
  return (["os", "cpu", "libc"] as const).every((field) => {
    const listed = [manifest[field] ?? []].flat();
    const allowed = listed.filter((value) => !value.startsWith("!") && value !== "any");
    return !listed.includes(`!${runtime[field]}`) && (allowed.length === 0 || allowed.includes(runtime[field] ?? ""));
  });
}
