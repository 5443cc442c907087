import { HibanaError } from "../../core/errors.ts";
import { MB } from "../../core/units.ts";
import type { FileScan } from "../../plan/file-scan.ts";
import type { FileFormat } from "../file-format.ts";
import { joined } from "../read/byte-stream.ts";
import type { FileBytes } from "../read/file-bytes.ts";
import { invalidBytes, MalformedRecord, type RejectRecord, recordTooLong, rejecter } from "../read/input-errors.ts";
import { LF, linesOf } from "../read/line-blocks.ts";
import { located } from "../read/line-format.ts";
import { FILE_RULES, TEXT_RULES } from "../read/option-rules.ts";
import { openText } from "../read/text-content.ts";
import { decoderFor } from "../read/text-decoding.ts";

const DEFAULT_TEXT_BYTES = 500 * MB;
const LARGEST_BINARY_BYTES = 2 * 1024 * MB;

export const WHOLE_TEXT: FileFormat = {
  optionRules: TEXT_RULES,
  hasFields: false,
  givesWholeFiles: true,
  async *read(scan, _split, file, context) {
    const reject = rejecter(scan.options, file.path, (record) => context.onBadRecord(record));
    try {
      yield* wholeText(scan, file, reject);
    } catch (error) {
      if (error instanceof MalformedRecord) error.message += ' To drop such files, set onBadRecord: "skip".';
      throw await located(error, scan, file);
    }
  },
};

export const BINARY: FileFormat = {
  optionRules: FILE_RULES,
  hasFields: false,
  givesWholeFiles: true,
  read: (_scan, _split, file) => wholeBinary(file),
};

async function* wholeText(scan: FileScan, file: FileBytes, reject: RejectRecord): AsyncGenerator<[string, string][]> {
  const limitBytes = scan.options.maxRecordBytes ?? DEFAULT_TEXT_BYTES;
  const content = await openText(scan, file);
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of content.bytes) {
    size += chunk.length;
    if (size > limitBytes) throw recordTooLong(0, limitBytes, "textFile reads a file of any size, line by line. ");
    chunks.push(chunk);
  }
  const bytes = joined(chunks).subarray(content.bomBytes);
  const decoder = decoderFor(content.encoding, scan.options);
  if (decoder.accepts(bytes)) return yield [[file.path, decoder.decode(bytes)]];
  reject(
    invalidBytes(content.encoding),
    () => {
      for (const line of linesOf({ bytes, offset: content.bomBytes }, LF)) {
        if (!decoder.accepts(line.bytes)) return line.offset;
      }
      return 0;
    },
    () => decoder.decode(bytes),
  );
}

async function* wholeBinary(file: FileBytes): AsyncGenerator<[string, Buffer][]> {
  if (file.size > LARGEST_BINARY_BYTES) {
    throw new HibanaError("TOO_LARGE", `${file.path} is over 2 GiB, the most for one record. Stream it in a source().`);
  }
  yield [[file.path, await file.read(0, file.size)]];
}
