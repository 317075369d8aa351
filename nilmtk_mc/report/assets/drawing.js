// Draws on canvases. A column is one device pixel wide, and holds [lowest, highest] watts or null.

const GUTTER = 46; // CSS pixels left of the plots, for the watts
const INK = {
  measured: "#adb3bc",
  line: "#0b6fd1",
  band: "#0b6fd126",
  grid: "#0000001a",
  text: "#57606a",
  mark: "#ffc80038",
  cursor: "#1f2328",
};

/** Clears a canvas. Its pen then counts device pixels from the plot's left edge. */
function penOf(canvas, { ratio, gutter, width }) {
  canvas.width = gutter + width;
  canvas.height = Math.round(canvas.clientHeight * ratio);
  const pen = canvas.getContext("2d");
  pen.translate(gutter, 0);
  pen.font = `${11 * ratio}px system-ui, sans-serif`;
  pen.textBaseline = "middle";
  return pen;
}

function drawAxis(canvas, frame) {
  const pen = penOf(canvas, frame);
  pen.fillStyle = INK.text;
  pen.textAlign = "center";
  for (const [x, label] of frame.ticks) {
    const inside = Math.min(x, frame.width - pen.measureText(label).width / 2);
    pen.fillText(label, inside, 0.4 * canvas.height);
    pen.fillRect(x, 0.8 * canvas.height, 1, canvas.height);
  }
}

function drawPanel(canvas, frame, measured, predicted, [bottom, top]) {
  const pen = penOf(canvas, frame);
  const { ratio, width } = frame;
  const margin = 6 * ratio;
  const y = (watts) => margin + ((top - watts) / (top - bottom)) * (canvas.height - 2 * margin);
  const shade = (colour, [left, right]) => {
    pen.fillStyle = colour;
    const from = Math.max(left, 0);
    if (right >= 0) pen.fillRect(from, 0, Math.max(right - from, ratio), canvas.height);
  };
  const fill = (colour, columns, ends) => {
    pen.fillStyle = colour;
    columns.forEach((column, x) => {
      if (!column) return;
      const [low, high] = ends(column, columns[x - 1] ?? column);
      if (low > high) pen.fillRect(x, high, 1, low - high);
    });
  };

  if (frame.mark) shade(INK.mark, frame.mark);
  // A plug that reads 0 W leaves a thin line, and one without a reading leaves none.
  fill(INK.measured, measured, ([low, high]) => [y(Math.min(low, 0)) + ratio, y(Math.max(high, 0)) - ratio / 2]);
  for (const [x] of frame.ticks) shade(INK.grid, [x, x]);
  pen.textAlign = "right";
  for (const watts of wattTicks(bottom, top)) {
    pen.fillStyle = INK.grid;
    pen.fillRect(0, Math.round(y(watts)), width, 1);
    pen.fillStyle = INK.text;
    pen.fillText(Math.abs(watts) >= 1000 ? `${watts / 1000} kW` : `${watts} W`, -4 * ratio, y(watts));
  }
  fill(INK.band, predicted, ([low, high]) => [y(low), y(high)]);
  const half = 0.75 * ratio;
  fill(INK.line, predicted, ([, high], [, last]) => [y(Math.min(high, last)) + half, y(Math.max(high, last)) - half]);
  if (frame.selection) shade(INK.band, frame.selection);
  if (frame.cursor !== null) shade(INK.cursor, [frame.cursor, frame.cursor]);
}

function wattTicks(bottom, top) {
  const least = (top - bottom) / 3.5;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = [1, 2, 5, 10].map((own) => own * power).find((own) => own >= least);
  const ticks = [];
  for (let watts = Math.ceil(bottom / step) * step; watts <= top; watts += step) ticks.push(watts);
  return ticks;
}
