import { crc32 } from "node:zlib";
import type { ColumnMetaData, RowGroup } from "hyparquet";
import { parquetHeader } from "hyparquet/src/column.js";
import type { ByteWriter } from "hyparquet-writer";
import { writePageHeader } from "hyparquet-writer/src/datapage.js";

/** The writer has its own release of hyparquet, with types of its own. */
type PageHeader = Parameters<typeof writePageHeader>[1];

/**
 * The library writes no page checksums. This writes its latest row group again with them, and corrects the group's
 * offsets and sizes. The group must be all that the buffer holds, and must have no offset index.
 */
export function addPageChecksums(output: ByteWriter, group: RowGroup): void {
  const pages = { view: new DataView(output.getBuffer()), offset: 0 };
  output.offset -= output.index;
  output.index = 0;
  const groupStart = output.offset;

  for (const chunk of group.columns) {
    const column = chunk.meta_data as ColumnMetaData;
    const start = BigInt(output.offset);
    chunk.file_offset = start;
    column.data_page_offset = start;
    for (const end = pages.offset + Number(column.total_compressed_size); pages.offset < end; ) {
      const header = parquetHeader(pages) as PageHeader;
      const body = new Uint8Array(pages.view.buffer, pages.offset, header.compressed_page_size);
      pages.offset += body.length;
      writePageHeader(output, { ...header, crc: crc32(body) | 0 });
      output.appendBytes(body);
      if (header.dictionary_page_header) {
        column.dictionary_page_offset = start;
        column.data_page_offset = BigInt(output.offset);
      }
    }
    const addedBytes = BigInt(output.offset) - start - column.total_compressed_size;
    column.total_compressed_size += addedBytes;
    column.total_uncompressed_size += addedBytes;
    group.total_byte_size += addedBytes;
  }
  group.total_compressed_size = BigInt(output.offset - groupStart);
}
