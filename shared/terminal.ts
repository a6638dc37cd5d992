const spell = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
const NAMED: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/** One line that cannot drive a terminal: control characters and direction overrides are spelt out. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, (character) => NAMED[character] ?? spell(character));
}

/** Like `printable`, but line breaks and tabs stay. */
export function printableLines(text: string): string {
  return text.replace(/[^\n\t]+/g, printable);
}

/** Tells the user one line, on standard error. */
export function say(message: string): void {
  process.stderr.write(`${printable(message)}\n`);
}
