import { randomUUID } from "node:crypto";
import { Readable } from "node:stream";
import { crc32 } from "node:zlib";
import {
  AbortMultipartUploadCommand,
  CompleteMultipartUploadCommand,
  CreateMultipartUploadCommand,
  GetObjectCommand,
  HeadObjectCommand,
  type HeadObjectCommandOutput,
  PutObjectCommand,
  UploadPartCommand,
} from "@aws-sdk/client-s3";
import type { StagedObject } from "../core/staged-object.ts";
import { hasName, isWorthSigningAgain, statusOf } from "./s3-errors.ts";
import type { S3Attempt, S3Requester } from "./s3-requester.ts";
import { stagedObjectLost } from "./store-errors.ts";

/** Metadata by which a write whose reply was lost knows its own object. ETags cannot tell under KMS. */
const WRITE_ID = "hibana-write-id";

/** A multipart upload's token is its write id, a colon, and S3's upload id. */
export function uploadToken(writeId: string, uploadId: string | undefined): string {
  return `${writeId}:${uploadId}`;
}

function parseToken(token: string): { writeId: string; UploadId: string } {
  const colon = token.indexOf(":");
  return { writeId: token.slice(0, colon), UploadId: token.slice(colon + 1) };
}

/** A bucket with Object Lock retention refuses an upload that has none. */
function checksumOf(pieces: readonly Uint8Array[]): string {
  const checksum = Buffer.alloc(4);
  checksum.writeUInt32BE(pieces.reduce((sum, piece) => crc32(piece, sum), 0));
  return checksum.toString("base64");
}

export function headObject(s3: S3Requester, url: string): Promise<HeadObjectCommandOutput | undefined> {
  return s3.send({ verb: "read", url }, async ({ client, object }) => {
    try {
      return await client.send(new HeadObjectCommand(object));
    } catch (error) {
      if (statusOf(error) === 404) return undefined;
      throw await withReason(error, { client, object });
    }
  });
}

/** The reply to a HEAD has no body to give a reason in, so a GET of one byte is sent to be refused in the same way. */
async function withReason(error: unknown, { client, object }: Pick<S3Attempt, "client" | "object">): Promise<unknown> {
  const status = statusOf(error);
  if ((status !== 400 && status !== 403) || isWorthSigningAgain(error)) return error;
  try {
    const { Body } = await client.send(new GetObjectCommand({ ...object, Range: "bytes=0-0" }));
    (Body as Readable).destroy();
    return error;
  } catch (explained) {
    return statusOf(explained) === status ? explained : error;
  }
}

async function isWrittenBy(s3: S3Requester, url: string, writeId: string): Promise<boolean> {
  return (await headObject(s3, url))?.Metadata?.[WRITE_ID] === writeId;
}

export function lengthOf(pieces: readonly Uint8Array[]): number {
  return pieces.reduce((bytes, piece) => bytes + piece.length, 0);
}

/** The pieces are streamed, since joining them would hold the object twice. */
export async function putObject(
  s3: S3Requester,
  url: string,
  pieces: readonly Uint8Array[],
  signal?: AbortSignal,
): Promise<void> {
  const input = { ContentLength: lengthOf(pieces), ChecksumCRC32: checksumOf(pieces) };
  await s3.send({ verb: "write", url, signal }, async ({ client, object, count }) => {
    count("s3BytesWritten", input.ContentLength);
    const Body = pieces.length === 1 ? pieces[0] : Readable.from(pieces, { objectMode: false });
    const hangUp = new AbortController();
    const abortSignal = signal ? AbortSignal.any([signal, hangUp.signal]) : hangUp.signal;
    try {
      await client.send(new PutObjectCommand({ ...object, ...input, Body }), { abortSignal });
    } catch (error) {
      // Refused before its end, the request would go on holding its socket and the pieces.
      hangUp.abort();
      throw error;
    }
  });
}

export function putObjectIfAbsent(s3: S3Requester, url: string, bytes: Uint8Array): Promise<boolean> {
  const writeId = randomUUID();
  return s3.send({ verb: "write", url }, async ({ client, object, isRetry, count }) => {
    count("s3BytesWritten", bytes.length);
    const input = { ...object, Body: bytes, ChecksumCRC32: checksumOf([bytes]), IfNoneMatch: "*" };
    try {
      await client.send(new PutObjectCommand({ ...input, Metadata: { [WRITE_ID]: writeId } }));
      return true;
    } catch (error) {
      if (statusOf(error) !== 412) throw error;
      return isRetry && isWrittenBy(s3, url, writeId);
    }
  });
}

/** Gives the upload's token. It takes no signal: an upload whose id never arrives cannot be aborted. */
export async function beginUpload(s3: S3Requester, url: string): Promise<string> {
  const writeId = randomUUID();
  const reply = await s3.send({ verb: "write", url }, ({ client, object }) =>
    client.send(
      new CreateMultipartUploadCommand({ ...object, ChecksumAlgorithm: "CRC32", Metadata: { [WRITE_ID]: writeId } }),
    ),
  );
  return uploadToken(writeId, reply.UploadId);
}

/** Gives the part's receipt: its ETag, a space, and its checksum. */
export async function uploadPart(
  s3: S3Requester,
  part: { url: string; token: string; index: number; bytes: Uint8Array; signal: AbortSignal },
): Promise<string> {
  const { url, token, index, bytes, signal } = part;
  const ChecksumCRC32 = checksumOf([bytes]);
  const input = { UploadId: parseToken(token).UploadId, PartNumber: index + 1, Body: bytes, ChecksumCRC32 };
  const reply = await s3.send({ verb: "write", url, signal }, ({ client, object, options, count }) => {
    count("s3BytesWritten", bytes.length);
    return client.send(new UploadPartCommand({ ...object, ...input }), options);
  });
  return `${reply.ETag} ${ChecksumCRC32}`;
}

export function completeUpload(s3: S3Requester, { url, token, parts }: StagedObject): Promise<void> {
  const { writeId, UploadId } = parseToken(token);
  const Parts = parts.map((receipt, index) => {
    const [ETag, ChecksumCRC32] = receipt.split(" ");
    return { ETag, ChecksumCRC32, PartNumber: index + 1 };
  });
  return s3.send({ verb: "write", url }, async ({ client, object }) => {
    try {
      await client.send(new CompleteMultipartUploadCommand({ ...object, UploadId, MultipartUpload: { Parts } }));
    } catch (error) {
      if (!hasName(error, "NoSuchUpload")) throw error;
      if (!(await isWrittenBy(s3, url, writeId))) throw stagedObjectLost(url);
    }
  });
}

export function abortUpload(s3: S3Requester, url: string, token: string): Promise<void> {
  const { UploadId } = parseToken(token);
  return s3.send({ verb: "delete", url }, async ({ client, object }) => {
    try {
      await client.send(new AbortMultipartUploadCommand({ ...object, UploadId }));
    } catch (error) {
      if (!hasName(error, "NoSuchUpload")) throw error;
    }
  });
}
