// The format's types as the writing library sees them. It pins a release of hyparquet other than the reader's.
import type { writePageHeader } from "hyparquet-writer/src/datapage.js";
import type { writeMetadata } from "hyparquet-writer/src/metadata.js";

type Footer = Parameters<typeof writeMetadata>[1];
type ColumnMetaData = NonNullable<ColumnChunk["meta_data"]>;

export type PageHeader = Parameters<typeof writePageHeader>[1];
export type SchemaElement = Footer["schema"][number];
export type RowGroup = Footer["row_groups"][number];
export type ColumnChunk = RowGroup["columns"][number];
export type CompressionCodec = ColumnMetaData["codec"];
export type Encoding = ColumnMetaData["encodings"][number];
export type Statistics = ColumnMetaData["statistics"];
