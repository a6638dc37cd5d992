// The commonest words in some text files.
//   croupier run word-count.ts -- data/books
import { job } from "croupier";

export default job(async (cx, [books]) => {
  const ignored = new Set(["the", "and", "a", "is", "of", "to", "in"]);
  return cx.read
    .text(books)
    .flatMap((line) => line.toLowerCase().match(/\p{L}+/gu) ?? [])
    .filter((word) => !ignored.has(word))
    .map((word) => [word, 1])
    .reduceByKey((a, b) => a + b)
    .top(10, ([, count]) => count);
});
