import { HibanaError } from "../../core/errors.ts";
import type { DeploymentSettings } from "../../plan/deployment-settings.ts";
import { checkSecretArn } from "../../runs/job.ts";
import { shellWord } from "../terminal.ts";

export interface SettingFlags extends DeploymentSettings {
  readonly revoke?: readonly string[];
}

/** Flags change settings and add grants. Only `--revoke` takes a grant away. */
export function changeSettings(deployed: DeploymentSettings | undefined, flags: SettingFlags): DeploymentSettings {
  const { revoke = [], ...asked } = flags;
  const { read = [], write = [], kmsKey = [], secret = [], tenantIsolation } = deployed ?? {};
  if (deployed && asked.tenantIsolation && !tenantIsolation) {
    const message = "Lambda fixes tenant isolation at creation. Run hibana destroy first, or choose another --name.";
    throw new HibanaError("BAD_ARGUMENT", message);
  }
  const granted = [...read, ...write, ...kmsKey, ...secret];
  const unknown = revoke.find((url) => !granted.some((grant) => samePlace(grant, url)));
  if (unknown !== undefined) {
    const grants = granted.join(", ") || "none";
    throw new HibanaError("BAD_ARGUMENT", `Cannot revoke ${unknown}: it is not granted. The grants are: ${grants}.`);
  }
  const changed = (earlier: readonly string[], added: readonly string[] = []): string[] => {
    const kept = earlier.filter((grant) => !revoke.some((url) => samePlace(grant, url)));
    return [...new Set([...kept, ...added])];
  };
  const unlessEmpty = (arns: string[]): string[] | undefined => (arns.length > 0 ? arns : undefined);
  return {
    ...deployed,
    ...asked,
    read: changed(read, asked.read),
    write: changed(write, asked.write),
    kmsKey: unlessEmpty(changed(kmsKey, asked.kmsKey)),
    secret: unlessEmpty(changed(secret, asked.secret?.map(checkSecretArn))),
  };
}

/** The flags of `hibana deploy` that give these settings. */
export function flagsOf(name: string, { tenantIsolation, ...settings }: DeploymentSettings): string {
  const flags = Object.entries({ name, ...settings }).flatMap(([key, values]) =>
    [values ?? []].flat().map((value) => `--${key.replace(/[A-Z]/g, "-$&").toLowerCase()} ${shellWord(String(value))}`),
  );
  return [...flags, ...(tenantIsolation ? ["--tenant-isolation"] : [])].join(" ");
}

function samePlace(a: string, b: string): boolean {
  return a.replace(/\/$/, "") === b.replace(/\/$/, "");
}
