import type { IncomingMessage } from "node:http";
import { crc32, gzipSync } from "node:zlib";
import { describe, expect, test, vi } from "vitest";
import { partBytesAt } from "../../src/storage/s3-writer.ts";
import { serve as listen } from "../faults/service.ts";
import { fail, ok, type Reply, reset, scriptedS3, serve, timeOut } from "./scripted-s3.ts";
import { drain } from "./store-contract.ts";

const URL = "s3://bucket/data/key";
const MIB = 1024 * 1024;
const BYTES = Buffer.from("abc");
const began = ok("<InitiateMultipartUploadResult><UploadId>u1</UploadId></InitiateMultipartUploadResult>");
const completed = ok("<CompleteMultipartUploadResult></CompleteMultipartUploadResult>");
const eventually = (check: () => void) => vi.waitFor(check, { timeout: 30_000, interval: 1 });

/** Leaves a read unanswered for long enough that it is duplicated. */
const slowness: Reply = () => vi.advanceTimersByTime(800);

describe("requests", () => {
  test.each([
    ["503", fail(503, "SlowDown")],
    ["500", fail(500, "InternalError")],
    ["409", fail(409, "ConditionalRequestConflict")],
    ["400 RequestTimeout", fail(400, "RequestTimeout")],
    ["a reset", reset],
    ["silence", timeOut],
  ])("are retried and counted after %s", async (_, fault) => {
    const { store, seen, counts } = await scriptedS3([fault, ok()]);
    expect(await store.writeIfAbsent(URL, BYTES)).toBe(true);
    expect(seen.map(({ body }) => body.toString())).toEqual(["abc", "abc"]);
    expect(counts).toMatchObject({ s3Puts: 2, s3BytesWritten: 6 });
  });

  test.each([
    ["503", fail(503, "SlowDown")],
    ["a reset", reset],
  ])("send pieces as one PUT, and all of them again after %s", async (_, fault) => {
    const { store, seen, counts } = await scriptedS3([fault, ok()]);
    const pieces = ["a", "b", "c"].map((letter) => Buffer.alloc(7 * MIB, letter));
    await store.writePieces(URL, pieces);
    const whole = Buffer.concat(pieces);
    expect(seen.map(({ body }) => body.equals(whole))).toEqual([true, true]);
    expect(Buffer.from(String(seen[1].headers["x-amz-checksum-crc32"]), "base64").readUInt32BE()).toBe(crc32(whole));
    expect(seen[1].headers["content-length"]).toBe(String(21 * MIB));
    expect(counts.s3Puts).toBe(2);
  });

  test("hang up on an upload that is refused before its end", async () => {
    const { store } = await scriptedS3([]);
    const uploads: IncomingMessage[] = [];
    const refuseAtOnce = await listen((request, response) => {
      uploads.push(request);
      response.writeHead(403, { "content-length": 0 }).flushHeaders();
      request.resume();
    });
    vi.stubEnv("AWS_ENDPOINT_URL", refuseAtOnce);
    const pieces = Array(4096).fill(Buffer.alloc(64 * 1024));
    await expect(store.writePieces(URL, pieces)).rejects.toMatchObject({ code: "ACCESS_DENIED" });
    await eventually(() => expect(uploads.map(({ socket }) => socket.destroyed)).toEqual([true]));
  });

  test("name the missing grant when S3 hangs up on every try at a long PUT", async () => {
    const hangUpOnPut: Reply = (response, request) =>
      (request.method === "PUT" ? reset : fail(403, "AccessDenied"))(response, request);
    const { store } = await scriptedS3([hangUpOnPut]);
    await expect(store.writePieces(URL, [BYTES, BYTES])).rejects.toMatchObject({ code: "ACCESS_DENIED" });
  });

  test("give up after a bounded number of tries, naming the object", async () => {
    const { store, seen } = await scriptedS3([fail(503, "ServiceUnavailable")]);
    await expect(store.read(URL)).rejects.toMatchObject({ code: "STORAGE", message: expect.stringContaining(URL) });
    expect(seen).toHaveLength(4);
  });

  test("are all retried when hundreds fail at once", async () => {
    const failed = new Set<string>();
    const failOnce: Reply = (response, request) =>
      (failed.size < failed.add(request.url).size ? fail(503, "SlowDown") : ok())(response, request);
    const { store, counts } = await scriptedS3([failOnce]);
    await Promise.all(Array.from({ length: 200 }, (_, index) => store.write(`${URL}${index}`, BYTES)));
    expect(counts.s3Puts).toBe(400);
  });

  test("name the grant to add, and are not retried, when access is denied", async () => {
    const { store, seen } = await scriptedS3([fail(403, "AccessDenied")]);
    await expect(store.read(URL)).rejects.toThrow(/--read s3:\/\/bucket\/data`.*grantRead.*ListBucket/);
    await expect(store.write(URL, BYTES)).rejects.toThrow(/--write s3:\/\/bucket\/data`.*grantWrite/);
    await expect(store.stat(URL)).rejects.toMatchObject({ code: "ACCESS_DENIED" });
    expect(seen.map(({ method }) => method)).toEqual(["GET", "PUT", "HEAD", "GET"]);
  });

  test("say when the region or the credentials are missing", async () => {
    const first = await scriptedS3([ok()]);
    vi.stubEnv("AWS_REGION", undefined);
    vi.stubEnv("AWS_DEFAULT_REGION", undefined);
    await expect(first.store.read(URL)).rejects.toThrow(/Set AWS_REGION/);
    const second = await scriptedS3([ok()]);
    vi.stubEnv("AWS_ACCESS_KEY_ID", undefined);
    await expect(second.store.read(URL)).rejects.toThrow(/no AWS credentials.*AWS_PROFILE/);
  });

  test("go to the bucket's own region from the first redirect on", async () => {
    const moved = fail(301, "PermanentRedirect", { "x-amz-bucket-region": "eu-west-2" });
    const { store, seen } = await scriptedS3([moved, ok()]);
    for (const url of [URL, URL, "s3://other/key"]) await store.stat(url);
    const regions = seen.map(({ headers }) => headers.authorization?.split("/")[2]);
    expect(regions).toEqual(["us-east-1", "eu-west-2", "eu-west-2", "us-east-1"]);
  });

  test("put the bucket in the path on a custom endpoint", async () => {
    const { store, seen, port } = await scriptedS3([ok()]);
    vi.stubEnv("AWS_ENDPOINT_URL", `http://localhost:${port}`);
    await store.stat("s3://bucket/a b/../c");
    expect([seen[0].headers.host, seen[0].url]).toEqual([`localhost:${port}`, "/bucket/a%20b/../c"]);
  });

  test("share a socket, but not across a freeze", async () => {
    const { store, seen } = await scriptedS3([ok()]);
    const now = vi.spyOn(Date, "now").mockReturnValue(Date.now());
    await store.write(URL, Buffer.alloc(3 * MIB));
    await store.write(URL, Buffer.alloc(3 * MIB));
    now.mockReturnValue(Date.now() + 60_000);
    await store.write(URL, BYTES);
    expect(seen.map(({ socket }) => socket === seen[0].socket)).toEqual([true, true, false]);
    expect(seen[0].headers.expect).toBeUndefined();
  });
});

describe("reads", () => {
  test.each(["cut", "timeout"] as const)("resume a body after a %s, from the same version", async (by) => {
    const { store, seen } = await scriptedS3([serve("0123456789", { after: 4, by }), serve("0123456789")]);
    expect((await drain(store.stream(URL))).toString()).toBe("0123456789");
    expect(seen[1].headers).toMatchObject({ range: "bytes=4-9", "if-match": '"v1"' });
  });

  test("go on for as long as each try brings more", async () => {
    const { store } = await scriptedS3([serve("0123456789", { after: 1, by: "cut" })]);
    expect((await store.read(URL)).toString()).toBe("0123456789");
  });

  test("never join two versions", async () => {
    const { store } = await scriptedS3([serve("0123456789", { after: 4, by: "cut" }), fail(412, "PreconditionFailed")]);
    await expect(store.read(URL)).rejects.toMatchObject({ code: "INPUT_CHANGED" });
  });

  test("refuse a whole object in answer to a range, and never ask for no bytes", async () => {
    const { store, seen } = await scriptedS3([ok("0123456789")]);
    expect(await store.read(URL, { start: 3, end: 3 })).toHaveLength(0);
    expect(seen).toEqual([]);
    await expect(store.read(URL, { start: 3, end: 5 })).rejects.toThrow(/range/);
  });

  test("give the stored bytes of an object with a Content-Encoding", async () => {
    const stored = gzipSync("text");
    const { store } = await scriptedS3([
      (response) => response.writeHead(200, { "content-encoding": "gzip" }).end(stored),
    ]);
    expect(await store.read(URL)).toEqual(stored);
  });

  test("are duplicated when small and slow, and the loser is hung up on", async () => {
    const { store, seen, counts } = await scriptedS3([slowness, serve("0123456789")]);
    expect((await store.read(URL, { start: 2, end: 5 })).toString()).toBe("234");
    expect(counts.s3Gets).toBe(2);
    await eventually(() => expect(seen[0].socket.destroyed).toBe(true));
  });

  test("are duplicated when streamed and slow to start, and can still be aborted", async () => {
    const { store, seen } = await scriptedS3([slowness, serve("0123456789", { after: 4, by: "stall" })]);
    const [controller, reason] = [new AbortController(), new Error("stop")];
    const chunks = store.stream(URL, { signal: controller.signal });
    expect(String((await chunks.next()).value)).toBe("0123");
    await eventually(() => expect(seen.map(({ socket }) => socket.destroyed)).toEqual([true, false]));
    const next = chunks.next();
    controller.abort(reason);
    await expect(next).rejects.toBe(reason);
  });

  test("release their sockets when left early", async () => {
    const { store, seen } = await scriptedS3([serve("0123456789", { after: 1, by: "stall" })]);
    for (let read = 0; read < 60; read++) {
      for await (const _ of store.stream(URL)) break;
    }
    await eventually(() => expect(seen.filter(({ socket }) => socket.destroyed)).toHaveLength(60));
  });

  test.each([{}, { end: 9 }])("end at once when aborted in a stall, with the range %o", async (range) => {
    const { store, seen } = await scriptedS3([serve("0123456789", { after: 1, by: "stall" })]);
    const [controller, reason] = [new AbortController(), new Error("stop")];
    const reading = store.read(URL, { ...range, signal: controller.signal });
    await eventually(() => expect(seen).not.toEqual([]));
    controller.abort(reason);
    await expect(reading).rejects.toBe(reason);
    await eventually(() => expect(seen[0].socket.destroyed).toBe(true));
  });
});

describe("writes", () => {
  test.each([true, false])("take a 412 for success only when the object is their own: %s", async (isOwn) => {
    const head: Reply = (response, request) => {
      const id = isOwn ? seen[0].headers["x-amz-meta-hibana-write-id"] : "another";
      ok("", { "x-amz-meta-hibana-write-id": id })(response, request);
    };
    const { store, seen } = await scriptedS3([reset, fail(412, "PreconditionFailed"), head]);
    expect(await store.writeIfAbsent(URL, BYTES)).toBe(isOwn);
  });

  test("carry a checksum, as Object Lock requires", async () => {
    const { store, seen } = await scriptedS3([ok(), ok(), began, ok(), completed]);
    await store.write(URL, BYTES);
    await store.writeIfAbsent(URL, BYTES);
    const writer = store.openWriter(URL);
    await writer.write(BYTES);
    await store.publish(await writer.stage());
    expect([0, 1, 3].map((index) => seen[index].headers["x-amz-checksum-crc32"])).toEqual(Array(3).fill("NSRBwg=="));
    expect(seen[2].headers["x-amz-checksum-algorithm"]).toBe("CRC32");
    expect(seen[4].body.toString()).toContain("<ChecksumCRC32>NSRBwg==<");
  });

  test("retry a completion that fails inside a 200", async () => {
    const { store, seen } = await scriptedS3([began, ok(), fail(200, "InternalError"), completed]);
    const writer = store.openWriter(URL);
    await store.publish(await writer.stage());
    expect(seen.map(({ method }) => method)).toEqual(["POST", "PUT", "POST", "POST"]);
  });

  test("abort their upload when a part fails", async () => {
    const { store, seen } = await scriptedS3([began, fail(403, "AccessDenied"), ok()]);
    await expect(store.write(URL, Buffer.alloc(8 * MIB))).rejects.toMatchObject({ code: "ACCESS_DENIED" });
    expect(seen.map(({ method }) => method)).toEqual(["POST", "PUT", "DELETE"]);
  });

  test("keep at most four parts in flight, and complete them in order", async () => {
    const held: (() => void)[] = [];
    let [most, answered] = [0, 0];
    const reply: Reply = (response, request) => {
      if (request.method === "POST") return completed(response, request);
      held.push(() => ok("", { etag: `e${/partNumber=(\d+)/.exec(request.url)?.[1]}` })(response, request));
      // The store counts a part as it starts it, so a fifth would show before its body has arrived.
      most = Math.max(most, counts.s3Puts - 1 - answered);
      if (held.length < 4) return;
      answered += 4;
      for (const release of held.splice(0).reverse()) release();
    };
    const { store, seen, counts } = await scriptedS3([began, reply]);
    await store.write(URL, Buffer.alloc(57 * MIB));
    expect(most).toBe(4);
    expect(seen[9].body.toString().match(/e\d/g)).toEqual(["e1", "e2", "e3", "e4", "e5", "e6", "e7", "e8"]);
  });

  test("fit terabytes in 10,000 parts of legal sizes", () => {
    const sizes = Array.from({ length: 10_000 }, (_, index) => partBytesAt(index));
    expect(sizes.reduce((a, b) => a + b)).toBeGreaterThan(2.4 * 1024 ** 4);
    expect([Math.min(...sizes), Math.max(...sizes)]).toEqual([8 * MIB, 1024 * MIB]);
  });
});

describe("listings and deletes", () => {
  const page = (keys: string[], next?: string) =>
    `<ListBucketResult><EncodingType>url</EncodingType><IsTruncated>${next !== undefined}</IsTruncated>${
      next ? `<NextContinuationToken>${next}</NextContinuationToken>` : ""
    }${keys.map((key) => `<Contents><Key>${key}</Key><Size>1</Size></Contents>`).join("")}</ListBucketResult>`;
  const cutShort =
    (body: string): Reply =>
    (response) =>
      response.writeHead(200, { "content-length": body.length }).write(body.slice(0, 30), () => response.destroy());
  const keyError = (key: string, code: string) =>
    ok(`<DeleteResult><Error><Key>${key}</Key><Code>${code}</Code></Error></DeleteResult>`);

  test("page past an empty page and a cut one, decode keys, and leave folder markers out", async () => {
    const pages = [
      ok(page(["d/z", "d/", "d/sub/"], "t1")),
      ok(page([], "t2")),
      cutShort(page(["d/lost"])),
      ok(page(["d/a+b%2Bc"])),
    ];
    const { store, seen } = await scriptedS3(pages);
    expect((await store.list("s3://bucket/d")).map(({ url }) => url)).toEqual([
      "s3://bucket/d/a b+c",
      "s3://bucket/d/z",
    ]);
    expect(seen[3].url).toContain("continuation-token=t2");
  });

  test("page through unfinished uploads", async () => {
    const uploads = (id: string, rest: string) =>
      ok(`<R><Upload><Key>d/k</Key><UploadId>${id}</UploadId></Upload>${rest}</R>`);
    const more =
      "<IsTruncated>true</IsTruncated><NextKeyMarker>d/k</NextKeyMarker><NextUploadIdMarker>u1</NextUploadIdMarker>";
    const { store, seen } = await scriptedS3([uploads("u1", more), uploads("u2", "")]);
    expect(await store.listStaged("s3://bucket/d")).toHaveLength(2);
    expect(seen[1].url).toContain("upload-id-marker=u1");
  });

  test("ask again for only the keys that failed", async () => {
    const { store, seen } = await scriptedS3([keyError("b", "InternalError"), ok("<DeleteResult/>")]);
    await store.delete(["s3://bucket/a", "s3://bucket/b"]);
    expect(seen.map(({ body }) => body.toString().match(/(?<=<Key>)\w/g))).toEqual([["a", "b"], ["b"]]);
  });

  test("send a delete's ETag, and take a changed object as nothing to delete", async () => {
    const { store, seen } = await scriptedS3([keyError("a", "PreconditionFailed"), fail(412, "PreconditionFailed")]);
    await store.delete(["s3://bucket/a"], { etag: '"v1"' });
    await store.delete(["s3://bucket/line\nbreak"], { etag: '"v1"' });
    expect(seen).toHaveLength(2);
    expect(seen[0].body.toString()).toContain("<ETag>&quot;v1&quot;</ETag>");
    expect(seen[1].headers["if-match"]).toBe('"v1"');
  });

  test("report a key that may not be deleted", async () => {
    const { store } = await scriptedS3([keyError("b", "AccessDenied")]);
    await expect(store.delete(["s3://bucket/a", "s3://bucket/b"])).rejects.toMatchObject({
      code: "ACCESS_DENIED",
      message: expect.stringContaining("s3://bucket/b"),
    });
  });
});
