// Unpacks what packing.py wrote. Times are seconds since 1970.

const BLOCK = 64; // bins whose extremes are kept, so that a whole year is drawn quickly

async function inflate(text) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

async function unpackBins(text, time) {
  const planes = await inflate(text);
  const count = planes.length / 8;
  const [starts, ends] = [new Float64Array(count), new Float64Array(count)];
  const read = (at) =>
    planes[at] + 256 * (planes[at + count] + 256 * (planes[at + 2 * count] + 256 * planes[at + 3 * count]));
  for (let bin = 0; bin < count; bin++) {
    starts[bin] = time += read(bin);
    ends[bin] = time += read(4 * count + bin);
  }
  return { starts, ends };
}

/** The bins [first, last) that overlap a span of time. */
function binsIn({ starts, ends }, from, to) {
  const countWhile = (holds) => {
    let [low, high] = [0, starts.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (holds(middle)) low = middle + 1;
      else high = middle;
    }
    return low;
  };
  return [countWhile((bin) => ends[bin] <= from), countWhile((bin) => starts[bin] < to)];
}

/** A function from bins [first, last) to their [lowest, highest] watts, or to null if unread. */
async function unpackTrace({ knee, step, zero, highs: highText, drops: dropText }) {
  const highs = await inflate(highText);
  const drops = dropText ? await inflate(dropText) : new Uint8Array(highs.length);
  const lows = highs.map((high, bin) => (high ? high - drops[bin] : 255));
  const blockHighs = new Uint8Array(Math.ceil(highs.length / BLOCK));
  const blockLows = new Uint8Array(blockHighs.length).fill(255);
  for (let bin = 0; bin < highs.length; bin++) {
    const block = Math.floor(bin / BLOCK);
    blockHighs[block] = Math.max(blockHighs[block], highs[bin]);
    blockLows[block] = Math.min(blockLows[block], lows[bin]);
  }
  const watts = (byte) => knee * Math.sinh((byte - zero) * step);
  return ([bin, last]) => {
    let [low, high] = [255, 0];
    while (bin < last) {
      const whole = bin % BLOCK === 0 && bin + BLOCK <= last;
      low = Math.min(low, whole ? blockLows[bin / BLOCK] : lows[bin]);
      high = Math.max(high, whole ? blockHighs[bin / BLOCK] : highs[bin]);
      bin += whole ? BLOCK : 1;
    }
    return high ? [watts(low), watts(high)] : null;
  };
}
