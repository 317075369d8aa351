// The state of each viewer on the page: its group of panels, its span of time and its cursor.

const FEWEST_SAMPLES = 10; // across the plots
const LEAST_TOP_WATTS = 20;
const TICK_PIXELS = 65;

class Viewer {
  traces = []; // promises, made when a trace is first shown
  panels = [];
  mark = null;
  cursor = null;
  selection = null;

  static async open(root) {
    const data = JSON.parse(document.getElementById(`${root.id}-data`).textContent);
    const viewer = new Viewer(root, data, await unpackBins(data.edges, data.start));
    await viewer.choose(viewer.chooser.selectedIndex);
    return viewer;
  }

  constructor(root, data, bins) {
    Object.assign(this, { root, data, bins });
    [this.from, this.to] = this.whole = [bins.starts[0], bins.ends.at(-1)];
    this.plots = root.querySelector(".plots");
    this.chooser = root.querySelector("select");
    this.chooser.addEventListener("change", () => {
      this.mark = null;
      this.choose(this.chooser.selectedIndex);
    });
    root.querySelector(".detail").textContent = data.detail;
    new ResizeObserver(() => this.redraw()).observe(this.plots);
    listen(this);
  }

  async choose(group) {
    this.chooser.selectedIndex = group;
    const trace = (place) =>
      place === null ? null : (this.traces[place] ??= unpackTrace(this.data.traces[place]));
    const panels = await Promise.all(
      this.data.groups[group].map(async (panel, place) => ({
        ...panelElements(panel.title),
        scale: panel.scale ?? place,
        traces: await Promise.all([trace(panel.measured), trace(panel.predicted)]),
      })),
    );
    if (group !== this.chooser.selectedIndex) return; // another was chosen meanwhile
    this.panels = panels;
    this.root.querySelector(".panels").replaceChildren(...panels.map((panel) => panel.figure));
    this.redraw();
  }

  async jump(link) {
    const [group, place, start, end, from, to] = link.dataset.jump.split(" ").map(Number);
    await this.choose(group);
    this.mark = [start, end];
    this.cursor = null;
    this.show(from, to);
    const back = this.root.querySelector(".back");
    back.hidden = false;
    back.onclick = () => {
      link.scrollIntoView({ block: "center" });
      link.focus();
    };
    this.plots.focus({ preventScroll: true });
    this.root.scrollIntoView();
    this.panels[place].figure.classList.add("chosen");
    this.panels[place].figure.scrollIntoView({ block: "nearest" });
  }

  placeOf(event) {
    const { left, width } = this.plots.getBoundingClientRect();
    return Math.max(0, Math.min(1, (event.clientX - left - GUTTER) / (width - GUTTER)));
  }

  timeAt(place) {
    return this.from + place * (this.to - this.from);
  }

  lengthWithinLimits(length) {
    return Math.min(Math.max(length, FEWEST_SAMPLES * this.data.period), this.whole[1] - this.whole[0]);
  }

  show(from, to) {
    const length = this.lengthWithinLimits(to - from);
    this.from = Math.max(this.whole[0], Math.min((from + to - length) / 2, this.whole[1] - length));
    this.to = this.from + length;
    this.redraw();
  }

  move(share) {
    this.show(this.timeAt(share), this.timeAt(1 + share));
  }

  /** Shows `factor` times as much, and keeps the time at `place` where it is. */
  zoom(factor, place) {
    const length = this.lengthWithinLimits(factor * (this.to - this.from));
    const from = this.timeAt(place) - place * length;
    this.show(from, from + length);
  }

  point(cursor, selection = null) {
    Object.assign(this, { cursor, selection });
    this.redraw();
  }

  redraw() {
    cancelAnimationFrame(this.request);
    this.request = requestAnimationFrame(() => this.draw());
  }

  /** What all panels share, with places in device pixels. */
  frame() {
    const ratio = Math.min(devicePixelRatio, 2); // at 3, a peak one pixel wide is hard to see
    const gutter = Math.round(GUTTER * ratio);
    const width = Math.max(1, Math.round(this.plots.clientWidth * ratio) - gutter);
    const x = (time) => Math.round(((time - this.from) / (this.to - this.from)) * width);
    const ticks = ticksIn(this.data.offsets, this.from, this.to, width / ratio / TICK_PIXELS);
    return {
      ratio,
      gutter,
      width,
      ticks: ticks.map(([time, label]) => [x(time), label]),
      mark: this.mark?.map(x),
      selection: this.selection?.map((place) => place * width),
      cursor: this.cursor === null ? null : Math.min(Math.floor(this.cursor * width), width - 1),
    };
  }

  binsOfColumns(width) {
    const seconds = (this.to - this.from) / width;
    // Where a sample spans several columns, none need mix two samples to keep a peak.
    const reach = seconds < this.data.period / 2 ? 0.001 : seconds / 2;
    return Array.from({ length: width }, (_, x) => {
      const middle = this.timeAt((x + 0.5) / width);
      return binsIn(this.bins, middle - reach, middle + reach);
    });
  }

  draw() {
    const frame = this.frame();
    const bins = this.binsOfColumns(frame.width);
    const columns = this.panels.map(({ traces }) => traces.map((trace) => (trace ? bins.map(trace) : [])));
    const scales = new Map();
    this.panels.forEach(({ scale }, place) => {
      const known = columns[place].flat().filter(Boolean);
      const widen = ([bottom, top], [low, high]) => [Math.min(bottom, low), Math.max(top, high)];
      scales.set(scale, known.reduce(widen, scales.get(scale) ?? [0, LEAST_TOP_WATTS]));
    });
    drawAxis(this.root.querySelector(".axis canvas"), frame);
    this.panels.forEach(({ canvas, reading, scale }, place) => {
      drawPanel(canvas, frame, ...columns[place], scales.get(scale));
      reading.textContent = frame.cursor === null ? "" : readingText(columns[place], frame.cursor);
    });
    this.root.querySelector(".when").textContent = this.timeText(bins[frame.cursor]);
  }

  /** The time of the bins under the cursor, or else of the whole view. */
  timeText([first, last] = []) {
    const { offsets, period } = this.data;
    const text = (time) => clockText(offsets, time, period % MINUTE);
    const [from, to] = first < last ? [this.bins.starts[first], this.bins.ends[last - 1]] : [this.from, this.to];
    if (to - from <= period) return text(from);
    const [start, end] = [text(from), text(to)];
    return `${start} to ${end.replace(start.slice(0, 11), "")}`;
  }
}

function panelElements(title) {
  const add = (parent, tag) => parent.appendChild(document.createElement(tag));
  const figure = document.createElement("figure");
  add(figure, "figcaption").textContent = title;
  return { figure, canvas: add(figure, "canvas"), reading: add(figure, "span") };
}

function readingText([measured, predicted], x) {
  const number = (watts) => (Math.round(watts) || 0).toLocaleString("en", { maximumSignificantDigits: 3 });
  const text = (column) => (column ? `${[...new Set(column.map(number))].join(" to ")} W` : "no reading");
  if (!predicted[x]) return text(measured[x]);
  return `${measured.length ? `${text(measured[x])}; ` : ""}predicted ${text(predicted[x])}`;
}

// A viewer is unpacked only when it is needed, since a page may have many.
const viewers = new Map();

function viewerOf(root) {
  if (!viewers.has(root)) viewers.set(root, Viewer.open(root));
  return viewers.get(root);
}

const nearby = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => viewerOf(entry.target)),
  { rootMargin: "100%" },
);
for (const root of document.querySelectorAll(".viewer")) {
  if (globalThis.DecompressionStream) root.querySelector(".when").textContent = "";
  nearby.observe(root);
}
document.addEventListener("click", async (event) => {
  const link = event.target.closest("[data-jump]");
  if (link) (await viewerOf(document.querySelector(link.hash))).jump(link);
});
