// Keeps the lowest-numbered of documents that differ only in case, accents, punctuation or HTML escapes.
// It uses lodash, which `croupier submit` sends to the executors along with the job.
//   croupier run deduplicate.ts -- data/documents.jsonl out
import { createHash } from "node:crypto";
import { job } from "croupier";
import _ from "lodash";

interface Document {
  id: number;
  text: string;
}

/** A short key, however long the text. */
function fingerprint(text: string): string {
  const words = _.words(_.deburr(_.unescape(text)).toLowerCase());
  return createHash("sha256").update(words.join(" ")).digest("base64");
}

export default job((cx, [documents, out]) =>
  cx.read
    .jsonl<Document>(documents)
    .keyBy((document) => fingerprint(document.text))
    .reduceByKey((a, b) => (a.id <= b.id ? a : b))
    .values()
    .write.jsonl(out, { overwrite: true }),
);
