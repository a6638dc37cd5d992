/** A child's end of the channel to the process that started it. */
export interface Parent<In, Out> {
  /** Resolves once the message has left this process, so that it survives a crash. */
  send(message: Out): Promise<void>;
  receive(): Promise<In>;
}

/** Takes the channel over, hiding it from users' packages, some of which write to any that they find. */
export function openParent<In, Out extends object>(): Parent<In, Out> {
  const send = process.send?.bind(process);
  if (!send) throw new Error("This file is started by the croupier command.");
  process.send = undefined;
  const inbox: In[] = [];
  let wake = () => {};
  process.on("message", (message) => {
    inbox.push(message as In);
    wake();
  });
  return {
    send: (message) => new Promise((resolve) => send(message, undefined, undefined, () => resolve())),
    async receive() {
      while (inbox.length === 0) {
        await new Promise<void>((resolve) => {
          wake = resolve;
        });
      }
      return inbox.shift() as In;
    },
  };
}
