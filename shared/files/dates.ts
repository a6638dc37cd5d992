// `Date.parse` takes February 30th and "foo 1", and reads a time with no zone as local. These do neither.

export type DateParser = (text: string) => Date | undefined;

export const DAY_MS = 86_400_000;
const MONTHS = "january february march april may june july august september october november december".split(" ");
const DAYS_IN_MONTH = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
const ZONE = "Z|UTC|[+-]\\d\\d(?::?[0-5]\\d)?";
const ISO = new RegExp(
  `^(\\d{4}|[+-]\\d{6})-(\\d\\d)-(\\d\\d)(?:[T ](\\d\\d):(\\d\\d)(?::(\\d\\d)(?:[.,](\\d+))?)? ?(${ZONE})?)?$`,
  "i",
);

/** Midnight UTC of a day, in milliseconds, or NaN if the calendar has no such day. */
export function startOfDay(year: number, month: number, day: number): number {
  const leap = month === 2 && year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);
  if (!(day >= 1 && day <= DAYS_IN_MONTH[month - 1] + (leap ? 1 : 0))) return Number.NaN;
  // Years counted from March put the leap day last. This is several times quicker than `Date.UTC`.
  const y = month > 2 ? year : year - 1;
  const daysBeforeMonth = Math.floor((153 * (month > 2 ? month - 3 : month + 9) + 2) / 5);
  const daysBeforeYear = 365 * y + Math.floor(y / 4) - Math.floor(y / 100) + Math.floor(y / 400);
  return (daysBeforeYear + daysBeforeMonth + day - 719_469) * DAY_MS;
}

/** The reverse of {@link startOfDay}, for a count of days since 1970. */
export function calendarDayOf(days: number): [year: number, month: number, day: number] {
  const cycles = Math.floor((days + 719_468) / 146_097);
  const inCycle = (days + 719_468 - cycles * 146_097) | 0;
  const years = ((inCycle - ((inCycle / 1460) | 0) + ((inCycle / 36_524) | 0) - ((inCycle / 146_096) | 0)) / 365) | 0;
  const inYear = inCycle - 365 * years - (years >> 2) + ((years / 100) | 0);
  const months = ((5 * inYear + 2) / 153) | 0;
  const day = inYear - (((153 * months + 2) / 5) | 0) + 1;
  return [cycles * 400 + years + (months < 10 ? 0 : 1), months < 10 ? months + 3 : months - 9, day];
}

function dateOf(dayMs: number, hour: number, minute: number, second: number, fraction = "", zone = "Z") {
  if (!(hour < 24 && minute < 60 && second < 60)) return undefined;
  const offset = zone.length < 3 || /^u/i.test(zone) ? 0 : +zone.slice(1, 3) * 60 + +zone.slice(3).replace(":", "");
  const minutes = hour * 60 + minute + (zone[0] === "-" ? offset : -offset);
  const date = new Date(dayMs + minutes * 60_000 + second * 1000 + +fraction.slice(0, 3).padEnd(3, "0"));
  return Number.isNaN(date.getTime()) ? undefined : date;
}

export const parseIsoDate: DateParser = (text) => {
  const match = ISO.exec(text);
  if (!match) return undefined;
  const [, year, month, day, hour = 0, minute = 0, second = 0, fraction, zone] = match;
  return dateOf(startOfDay(+year, +month, +day), +hour, +minute, +second, fraction, zone);
};

const TOKENS: [token: RegExp, group: string][] = [
  [/^(yyyy|YYYY)$/, "(?<year>\\d{4})"],
  [/^(yy|YY)$/, "(?<shortYear>\\d\\d)"],
  [/^MMMM?$/, "(?<monthName>[a-z]{3,9})"],
  [/^MM?$/, "(?<month>\\d\\d?)"],
  [/^(dd?|DD?)$/, "(?<day>\\d\\d?)"],
  [/^HH?$/, "(?<hour>\\d\\d?)"],
  [/^hh?$/, "(?<clockHour>0?[1-9]|1[0-2])"],
  [/^mm?$/, "(?<minute>\\d\\d?)"],
  [/^ss?$/, "(?<second>\\d\\d?)"],
  [/^S+$/, "(?<fraction>\\d+)"],
  [/^[aA]$/, "(?<half>[ap]m)"],
  [/^(X+|Z+)$/, `(?<zone>${ZONE})`],
];

/** Gives `undefined` unless the pattern names one whole date. Two-digit years run from 1969 to 2068, as in POSIX. */
export function compileDateFormat(format: string): DateParser | undefined {
  const tokens = format.match(/'[^']*'|([a-zA-Z])\1*|./gs) ?? [];
  const parts = tokens.map((token, index) => {
    if (!/^[a-zA-SU-Z]/.test(token)) return token.replace(/^'|'$/g, "").replace(/\W/g, "\\$&");
    const group = TOKENS.find(([known]) => known.test(token))?.[1];
    // With nothing between two numbers, only their widths tell them apart.
    const packed = [tokens[index - 1], tokens[index + 1]].some((next = "") => /^[yYMdDHms]/.test(next));
    return packed ? group?.replace("\\d?", "\\d") : group;
  });
  const source = parts.join("");
  const count = (name: string) => source.match(new RegExp(`\\(\\?<${name}>`, "g"))?.length ?? 0;
  const whole = ["(year|shortYear)", "month(Name)?", "day"].every((name) => count(name) === 1);
  const repeats = ["(hour|clockHour)", "minute", "second", "fraction", "zone"].some((name) => count(name) > 1);
  if (parts.includes(undefined) || !whole || repeats || count("clockHour") !== count("half")) return undefined;

  const pattern = new RegExp(`^${source}$`, "i");
  return (text) => {
    const found = pattern.exec(text)?.groups;
    if (!found) return undefined;
    const year = +(found.year ?? 1969 + ((+found.shortYear + 31) % 100));
    const month = +(found.month ?? MONTHS.findIndex((name) => name.startsWith(found.monthName.toLowerCase())) + 1);
    const hour = found.half ? (+found.clockHour % 12) + (/p/i.test(found.half) ? 12 : 0) : +(found.hour ?? 0);
    const { day, minute = 0, second = 0, fraction, zone } = found;
    return dateOf(startOfDay(year, month, +day), hour, +minute, +second, fraction, zone);
  };
}
