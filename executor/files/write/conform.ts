import { randomUUID } from "node:crypto";
import type { ValueType } from "../../../shared/files/parquet-types.js";
import type { FileTarget, PreparedTarget, StagedFile, StoredFile } from "../../../shared/files/specs.js";
import type { FileContext } from "../context.js";
import { readSplit } from "../read/split.js";
import { storeFor } from "../storage/store.js";
import { stagedPath } from "./commit.js";
import { openPartWriter } from "./part-writer.js";

/** Writes again those of a partition's Parquet files whose schema is not that of the whole output. */
export async function conformParquet(
  {
    prepared,
    partition,
    files,
    type,
  }: { prepared: PreparedTarget; partition: number; files: StagedFile[]; type: ValueType },
  context: FileContext,
): Promise<StagedFile[]> {
  const { format, folder, options } = prepared.target;
  const plain = {
    ...prepared,
    target: { format, folder, options: { compression: options.compression } } as FileTarget,
  };
  const conformed: StagedFile[] = [];
  for (const staged of files) {
    if (staged.schema === JSON.stringify(type)) {
      conformed.push(staged);
      continue;
    }
    const writer = await openPartWriter(plain, { partition, attemptId: randomUUID() }, context, type);
    const file = (await (await storeFor(folder)).stat(stagedPath(prepared, staged.name))) as StoredFile;
    const split = { pieces: [{ ...file, start: 0, end: file.size }], bytes: file.size };
    for await (const rows of readSplit({ format: "parquet", paths: [], options: {} }, split, context)) {
      for (const row of rows) if (writer.add(row)) await writer.flush();
    }
    for (const rewritten of await writer.finish()) conformed.push({ ...rewritten, subfolder: staged.subfolder });
  }
  return conformed;
}
