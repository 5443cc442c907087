import { describe, expect, test, vi } from "vitest";
import { isPassingFault } from "../../src/storage/store-errors.ts";
import { resolveUrl } from "../../src/storage/urls.ts";
import { fail, ok, type Reply, scriptedS3, serve } from "./scripted-s3.ts";

const URL = "s3://bucket/data/key";
const BYTES = Buffer.from("abc");
const slowDown = fail(503, "SlowDown");

describe("SlowDown", () => {
  test.each(["read", "stat", "write"] as const)("uses up no tries of a %s", async (verb) => {
    const { store, seen } = await scriptedS3([...Array(15).fill(slowDown), ok()]);
    await (verb === "write" ? store.write(URL, BYTES) : store[verb](URL));
    expect(seen).toHaveLength(16);
  });

  test("fails a request after two minutes, with the remedy", async () => {
    const { store, clock } = await scriptedS3([slowDown]);
    await expect(store.write(URL, BYTES)).rejects.toThrow(/data\/key.*SlowDown.*lower parallelism/);
    expect(clock.nowMs).toBeGreaterThanOrEqual(120_000);
    expect(clock.nowMs).toBeLessThan(125_000);
  });

  test("spaces out later requests, but not those to another bucket, nor for good", async () => {
    const { store, clock } = await scriptedS3([slowDown, slowDown, slowDown, ok()]);
    const timeOfTenWrites = async (url: string) => {
      const beforeMs = clock.nowMs;
      await Promise.all(Array.from({ length: 10 }, () => store.write(url, BYTES)));
      return clock.nowMs - beforeMs;
    };
    await store.write(URL, BYTES);
    expect(await timeOfTenWrites("s3://other/key")).toBe(0);
    expect(await timeOfTenWrites(URL)).toBeGreaterThan(300);
    clock.nowMs += 10_000;
    expect(await timeOfTenWrites(URL)).toBe(0);
  });

  test("stops slow reads from being duplicated", async () => {
    const late: Reply = (response, request) => {
      vi.advanceTimersByTime(5000);
      serve("0123456789")(response, request);
    };
    const { store, counts } = await scriptedS3([slowDown, late]);
    await store.read(URL, { start: 2, end: 5 });
    expect(counts.s3Gets).toBe(2);
  });
});

describe("a refusal", () => {
  const KEY = "arn:aws:kms:us-east-1:111122223333:key/1234abcd-12ab";
  const denial = (message: string) => fail(403, "AccessDenied", {}, message);

  test.each(["read", "stat"] as const)("of a %s by KMS names the key's flag, and not --read", async (verb) => {
    const reason = `User: worker is not authorized to perform: kms:Decrypt on resource: ${KEY} because no policy allows it`;
    const { store } = await scriptedS3([denial(reason)]);
    const error = await store[verb](URL).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: "ACCESS_DENIED", message: expect.stringContaining(reason) });
    expect(error.message).toContain(`\`hibana deploy --kms-key ${KEY}\``);
    expect(error.message).not.toContain("--read");
  });

  test.each([
    [denial("Not authorized, with an explicit deny in a resource-based policy"), /resource-based.*No grant overrides/],
    [fail(400, "KMS.DisabledException", {}, `${KEY} is disabled.`), /is disabled.*Enable the KMS key/],
    [denial("Access Denied"), /Access Denied.*--read.*requesterPays/],
    [fail(400, "ExpiredToken"), /rejected the AWS credentials \(ExpiredToken\)/],
  ])("of a HEAD gives S3's reason (%#)", async (reply, message) => {
    const { store } = await scriptedS3([reply]);
    await expect(store.stat(URL)).rejects.toThrow(message);
  });

  test("with a lasting 400 is sent once, even by a wrong clock, and earns the task no other attempt", async () => {
    const date = new Date(Date.now() + 3_600_000).toUTCString();
    const { store, seen } = await scriptedS3([fail(400, "InvalidRequest", { date })]);
    const error = await store.writePieces(URL, [BYTES]).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: "STORAGE", message: expect.stringContaining("InvalidRequest") });
    expect([seen.length, isPassingFault(error)]).toEqual([1, false]);
  });

  test("with a 500 leaves the task another attempt", async () => {
    const { store } = await scriptedS3([fail(500, "InternalError")]);
    expect(isPassingFault(await store.read(URL).catch((thrown) => thrown))).toBe(true);
  });
});

test("a directory bucket is refused by its name", () => {
  expect(() => resolveUrl("s3://logs--use1-az4--x-s3/2026")).toThrow(/directory bucket.*general purpose/);
  expect(resolveUrl("s3://logs/a--x-s3")).toBe("s3://logs/a--x-s3");
});
