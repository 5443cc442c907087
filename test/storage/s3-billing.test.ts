import { describe, expect, test, vi } from "vitest";
import { newContext } from "../support/contexts.ts";
import { fail, ok, type Reply, scriptedS3, serve } from "./scripted-s3.ts";

const URL = "s3://bucket/work/key";
const BYTES = Buffer.from("abc");

test.each([true, false])("with requesterPays %s, every kind of request says so, signed", async (requesterPays) => {
  const { store, seen } = await scriptedS3([ok("<R></R>")], {}, { requesterPays });
  await Promise.all([store.stat(URL), store.read(URL), store.list(URL), store.write(URL, BYTES), store.delete([URL])]);
  const agrees = seen.map(
    ({ headers }) =>
      headers["x-amz-request-payer"] === "requester" && headers.authorization?.includes("x-amz-request-payer"),
  );
  expect(agrees).toEqual(Array(5).fill(requesterPays));
});

test.each([
  ["us-east-1", 8],
  ["eu-west-2", 5],
  [undefined, 0],
])("a process in %s counts %i bytes as crossing Regions", async (homeRegion, crossRegionBytes) => {
  const moved = fail(301, "PermanentRedirect", { "x-amz-bucket-region": "eu-west-2" });
  const { store, counts } = await scriptedS3([moved, ok("12345")], {}, { homeRegion });
  await store.read(URL);
  await store.write(URL, BYTES);
  await store.read("s3://other/key");
  expect(counts).toMatchObject({ s3BytesRead: 10, s3BytesWritten: 3, crossRegionBytes });
});

describe("old versions of scratch data", () => {
  const versioned = ok("", { "x-amz-version-id": "v1" });
  const entry = (tag: string, id: string, isLatest: boolean) =>
    `<${tag}><Key>work/key</Key><VersionId>${id}</VersionId><IsLatest>${isLatest}</IsLatest></${tag}>`;

  test("are deleted before their markers, from every page, and live objects stay", async () => {
    const more =
      "<IsTruncated>true</IsTruncated><NextKeyMarker>k</NextKeyMarker><NextVersionIdMarker>m</NextVersionIdMarker>";
    const { store, seen } = await scriptedS3([
      versioned,
      ok(`<R>${entry("Version", "live", true)}${entry("DeleteMarker", "marker", true)}${more}</R>`),
      ok(`<R>${entry("Version", "old", false)}</R>`),
      ok("<DeleteResult/>"),
    ]);
    await store.write(URL, BYTES);
    await store.deleteOldVersions(["s3://bucket/work"]);
    expect(seen[2].url).toMatch(/prefix=work%2F&version-id-marker=m/);
    expect(seen.slice(3).map(({ body }) => String(body).match(/(?<=<VersionId>)\w+/g))).toEqual([["old"], ["marker"]]);
  });

  test.each([{}, { "x-amz-version-id": "null" }])("are not looked for after a reply with %j", async (headers) => {
    const { store, seen } = await scriptedS3([ok("", headers)]);
    await store.write(URL, BYTES);
    await store.deleteOldVersions(["s3://bucket/work"]);
    expect(seen).toHaveLength(1);
  });

  test("that may not be deleted are reported once, with their cost", async () => {
    const { store } = await scriptedS3([versioned, fail(403, "AccessDenied")]);
    const stderr = vi.spyOn(process.stderr, "write").mockReturnValue(true);
    await store.write(URL, BYTES);
    await store.deleteOldVersions(["s3://bucket/work"]);
    await store.deleteOldVersions(["s3://bucket/work"]);
    expect(stderr.mock.calls).toEqual([[expect.stringMatching(/keeps versions.*\$23.*DeleteObjectVersion/)]]);
  });
});

test("the option requesterPays reaches the driver's requests and the workers'", async () => {
  const lines: Reply = (response, request) => {
    const reply = request.headers["x-amz-request-payer"] ? serve("a\nb\n") : fail(403, "AccessDenied");
    reply(response, request);
  };
  await scriptedS3([lines]);
  vi.useRealTimers();
  const [paying, other] = [await newContext({ requesterPays: true, parallelism: 1 }), await newContext()];
  expect(await paying.textFile(URL).collect()).toEqual(["a", "b"]);
  await expect(other.textFile(URL).collect()).rejects.toThrow(/requesterPays/);
});
