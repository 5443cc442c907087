import { expect, test } from "vitest";
import { baseName, isInside, joinUrl, parentUrl, resolveUrl } from "../../src/storage/urls.ts";

test.each([
  ["data/../in/", `${process.cwd()}/in`],
  ["/", "/"],
  ["file:///data/a%20b/?.csv", "/data/a b/?.csv"],
  ["s3://bucket/", "s3://bucket"],
  ["S3A://bucket/a%20b//../c//", "s3://bucket/a%20b//../c"],
])("resolves %s", (typed, url) => expect(resolveUrl(typed)).toBe(url));

test.each(["", "s3://", "s3:///key", "gs://bucket/key", "https://example.com/a", "a\0b"])("refuses %j", (typed) => {
  expect(() => resolveUrl(typed)).toThrow(expect.objectContaining({ code: "BAD_ARGUMENT" }));
});

test("takes URLs apart and puts them together", () => {
  expect([joinUrl("s3://b", "..", "k"), joinUrl("/", "a", "b")]).toEqual(["s3://b/../k", "/a/b"]);
  expect(["s3://b/a/k", "s3://b/k", "s3://b", "/a", "/"].map(parentUrl)).toEqual([
    "s3://b/a",
    "s3://b",
    "s3://b",
    "/",
    "/",
  ]);
  expect(["s3://b/a/k", "/a/b.txt"].map(baseName)).toEqual(["k", "b.txt"]);
});

test("p2 is not inside p", () => {
  expect(["/p", "/p/a", "/p2", "/"].map((url) => isInside("/p", url))).toEqual([true, true, false, false]);
  expect(["s3://b/p/a", "s3://b/p2/a"].map((url) => isInside("s3://b/p", url))).toEqual([true, false]);
  expect(isInside("/", "/p")).toBe(true);
});
