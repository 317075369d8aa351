// Times on the home's clock. `offsets` has each [second, offset from UTC] at which it changes.

const [MINUTE, HOUR, DAY] = [60, 3600, 86400];
const MONTH = 30 * DAY;
const TICK_STEPS = [
  [1, [1, 2, 5, 15, 30]],
  [MINUTE, [1, 2, 5, 10, 15, 30]],
  [HOUR, [1, 2, 3, 6, 12]],
  [DAY, [1, 2, 4, 7, 14]],
  [MONTH, [1, 2, 3, 6, 12, 24, 60, 120]],
].flatMap(([unit, counts]) => counts.map((count) => count * unit));
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

function clockText(offsets, time, withSeconds) {
  const [, offset] = offsets.findLast(([since]) => since <= time) ?? offsets[0];
  const text = new Date((time + offset) * 1000).toISOString();
  return text.slice(0, withSeconds ? 19 : 16).replace("T", " ");
}

/** At most about `most` round times in a span, each as [second, label]. */
function ticksIn(offsets, from, to, most) {
  const step = TICK_STEPS.find((own) => own * most >= to - from) ?? TICK_STEPS.at(-1);
  const stride = step < MONTH ? step : DAY; // months differ in length, so each day is tried
  const ticks = [];
  offsets.forEach(([since, offset], place) => {
    const first = Math.ceil((Math.max(from, since) + offset) / stride) * stride;
    const end = Math.min(to, offsets[place + 1]?.[0] ?? to) + offset;
    for (let local = first; local < end; local += stride) {
      const label = tickLabel(local, step);
      if (label) ticks.push([local - offset, label]);
    }
  });
  return ticks;
}

function tickLabel(local, step) {
  const date = new Date(local * 1000);
  const [year, month, day] = [date.getUTCFullYear(), date.getUTCMonth(), date.getUTCDate()];
  if (step >= MONTH) {
    if (day !== 1 || (12 * year + month) % (step / MONTH)) return null;
    return month ? MONTHS[month] : String(year);
  }
  if (local % DAY === 0) return `${day} ${MONTHS[month]}`;
  return date.toISOString().slice(11, step < MINUTE ? 19 : 16);
}
