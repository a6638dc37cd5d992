// Cuts a web server's log into visits: a pause of more than half an hour starts a new one.
//   croupier run sessions.ts -- data/access.log
import { job } from "croupier";

const LINE = /^(\S+) \[(\S+)\] "\S+ (\S+)" \d+$/;
const PAUSE_MS = 30 * 60_000;

interface Hit {
  visitor: string;
  time: Date;
  page: string;
}

interface Session {
  visitor: string;
  start: Date;
  end: Date;
  landing: string;
  hits: number;
}

/** Holds one session at a time, so even a crawler's millions of hits take no memory. */
function* sessionsOf(visitor: string, hits: Iterable<Hit>): Generator<Session> {
  let session: Session | undefined;
  for (const { time, page } of hits) {
    if (session && time.getTime() - session.end.getTime() > PAUSE_MS) {
      yield session;
      session = undefined;
    }
    session ??= { visitor, start: time, end: time, landing: page, hits: 0 };
    session.end = time;
    session.hits++;
  }
  if (session) yield session;
}

export default job(async (cx, [logs]) => {
  const unreadable = cx.accumulator("unreadable lines");
  const longest = await cx.read
    .text(logs)
    .flatMap((line): Hit[] => {
      const match = LINE.exec(line);
      if (match) return [{ visitor: match[1], time: new Date(match[2]), page: match[3] }];
      unreadable.add(1);
      return [];
    })
    .keyBy((hit) => hit.visitor)
    .flatMapGroups(sessionsOf, { sortBy: (hit) => hit.time })
    .top(20, (session) => [session.hits, session.start]);
  console.error(`Unreadable lines: ${unreadable.value}`);
  return longest;
});
