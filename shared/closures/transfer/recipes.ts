const DATES = [0, 1e12, 17e11];

/** The arguments that make a builtin object again, for those that can tell. */
export function recipeOf(object: object, className: string): unknown[] | undefined {
  switch (className) {
    case "URL":
    case "URLSearchParams":
      return [String(object)];
    case "TextEncoder":
      return [];
    case "TextDecoder": {
      const { encoding, fatal, ignoreBOM } = object as InstanceType<typeof TextDecoder>;
      return [encoding, { fatal, ignoreBOM }];
    }
    case "Collator":
    case "ListFormat":
    case "NumberFormat":
    case "PluralRules":
    case "RelativeTimeFormat":
    case "Segmenter": {
      const options = (object as Intl.Collator).resolvedOptions();
      return [options.locale, options];
    }
    case "DateTimeFormat":
      return dateFormatRecipe(object as Intl.DateTimeFormat);
    default:
      return undefined;
  }
}

/** In some locales, the options that a format reports lead to another pattern. */
function dateFormatRecipe(original: Intl.DateTimeFormat): unknown[] | undefined {
  const { hour12: _impliedByHourCycle, ...options } = original.resolvedOptions();
  const again = new Intl.DateTimeFormat(options.locale, options as Intl.DateTimeFormatOptions);
  return DATES.every((date) => again.format(date) === original.format(date)) ? [options.locale, options] : undefined;
}
