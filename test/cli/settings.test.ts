import { expect, test } from "vitest";
import { changeSettings, flagsOf } from "../../src/cli/deploy/settings.ts";
import { decodeSettings, encodeSettings } from "../../src/plan/deployment-settings.ts";

const deployed = { memory: 3008, bucket: "kept", read: ["s3://logs/a/"], write: ["s3://out"] };

test("a redeploy keeps what it does not name", () => {
  expect(changeSettings(deployed, {})).toEqual(deployed);
  expect(changeSettings(deployed, { lanes: 2, read: ["s3://more", "s3://logs/a/"] })).toEqual({
    ...deployed,
    lanes: 2,
    read: ["s3://logs/a/", "s3://more"],
  });
});

test("a grant can be revoked, or turned from write to read", () => {
  const changed = changeSettings(deployed, { revoke: ["s3://logs/a", "s3://out"], read: ["s3://out"] });
  expect(changed).toMatchObject({ read: ["s3://out"], write: [] });
});

test("what would silently do nothing, or fail minutes later, is refused", () => {
  expect(() => changeSettings(deployed, { revoke: ["s3://logs"] })).toThrow("The grants are: s3://logs/a/, s3://out");
  expect(() => changeSettings(deployed, { tenantIsolation: true })).toThrow("hibana destroy first");
});

test("odd prefixes survive the template and the shell", () => {
  const settings = { read: ["s3://logs/l'été $(x)"], tenantIsolation: true };
  expect(encodeSettings(settings)).toMatch(/^[ -~]+$/);
  expect(decodeSettings(encodeSettings(settings))).toEqual(settings);
  expect(flagsOf("etl", settings)).toBe(`--name etl --read 's3://logs/l'\\''été $(x)' --tenant-isolation`);
});
