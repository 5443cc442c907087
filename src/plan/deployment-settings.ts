import { HibanaError } from "../core/errors.ts";

/** The CDK app's context, apart from `name`. What is left out has its default. */
export interface DeploymentSettings {
  readonly memory?: number;
  readonly storage?: number;
  readonly timeout?: number;
  readonly driverMemory?: number;
  readonly driverTimeout?: number;
  readonly lanes?: number;
  readonly tenantIsolation?: boolean;
  readonly bucket?: string;
  readonly read?: readonly string[];
  readonly write?: readonly string[];
  readonly kmsKey?: readonly string[];
  readonly secret?: readonly string[];
}

/** The app keeps its settings under this key of the template's metadata, where no job can change them. */
export const SETTINGS_METADATA_KEY = "HibanaSettings";

/** Settings are percent-encoded, because CloudFormation gives back "?" for each character beyond ASCII. */
export function encodeSettings(settings: DeploymentSettings): string {
  return encodeURIComponent(JSON.stringify(settings));
}

export function decodeSettings(text: string): DeploymentSettings {
  return JSON.parse(decodeURIComponent(text));
}

export function checkDeploymentName(name: string): string {
  if (/^[A-Za-z][A-Za-z0-9-]{0,31}$/.test(name)) return name;
  throw new HibanaError(
    "BAD_ARGUMENT",
    `${JSON.stringify(name)} cannot name a deployment. Use up to 32 letters, digits and hyphens, starting with a letter.`,
  );
}
