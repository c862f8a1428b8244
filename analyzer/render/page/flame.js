
const FLAME = { row: 19, leastWidth: 0.0005, leastText: 26 };
const FLAME_TITLES = { gpu: "GPU work", idle: "GPU idle", host: "Host samples" };
const FLAME_CAPTIONS = {
  gpu: "The GPU's work, under the code that launched it.",
  idle: "The time in which the GPU had no work, under the code that it waited for.",
  host: "What the threads that use CUDA did between their calls.",
};
// A kind of bar has a meaning, and a color of the style sheet.
const FLAME_KINDS = {
  own: ["your code", "own"],
  library: ["libraries", "library"],
  framework: ["frameworks", "framework"],
  operator: ["operator", "operator"],
  gpu: ["GPU work", "gpu"],
  call: ["CUDA call", "call"],
  host: ["host work", "fault"],
  thread: ["thread", "framework"],
  blocked: ["blocked", "blocked"],
  collector: ["garbage collector", "collector"],
  gil: ["waits for the GIL", "gil"],
  "no-core": ["runnable without a core", "no-core"],
};

// Returns all bars, the whole first and each after its parent. Times are seconds.
function flameBars(graph, labels, title) {
  const bars = [{ text: title, kind: "thread", detail: "", start: 0, seconds: graph.seconds, depth: 0, filled: 0 }];
  for (const [parentNumber, label, nanoseconds] of graph.bars) {
    const parent = bars[parentNumber];
    const [text, kind, detail] = labels[label];
    const start = parent.start + parent.filled;
    bars.push({ text, kind, detail, parent, start, seconds: nanoseconds / 1e9, depth: parent.depth + 1, filled: 0 });
    parent.filled += nanoseconds / 1e9;
  }
  return bars;
}

// Places the focus with its callers, and what lies under it, between 0 and 1.
function flameLayout(bars, focus) {
  const placed = new Map();
  for (let bar = focus; bar; bar = bar.parent) placed.set(bar, { bar, left: 0, width: 1 });
  for (const bar of bars) {
    const width = bar.seconds / focus.seconds;
    if (bar.depth <= focus.depth || !placed.has(bar.parent) || width < FLAME.leastWidth) continue;
    placed.set(bar, { bar, left: (bar.start - focus.start) / focus.seconds, width });
  }
  return [...placed.values()];
}

// Marks the bars that match, and returns their time. A match under another counts once.
function flameSearch(bars, query) {
  let total = 0;
  for (const bar of bars) {
    bar.matches = Boolean(query && bar.parent) && `${bar.text}\n${bar.detail}`.toLowerCase().includes(query);
    bar.underMatch = Boolean(bar.parent?.matches || bar.parent?.underMatch);
    if (bar.matches && !bar.underMatch) total += bar.seconds;
  }
  return total;
}

function paintFlame(context, width, color, view) {
  const colors = {};
  const cached = (name) => (colors[name] ??= color(name));
  for (const { bar, left, width: share } of view.layout) {
    const [x, y, room] = [left * width, bar.depth * FLAME.row, share * width];
    const solid = view.query ? bar.matches : bar.kind in view.graph.stalls;
    const faded = view.query ? !bar.matches : bar.depth < view.focus.depth;
    context.fillStyle = cached(FLAME_KINDS[bar.kind][1]);
    context.globalAlpha = solid ? 1 : faded ? 0.14 : 0.42;
    context.fillRect(x, y, room > 2 ? room - 1 : room, FLAME.row - 1);
    context.globalAlpha = 1;
    if (room < FLAME.leastText) continue;
    context.fillStyle = cached(solid ? "card" : "text");
    clippedText(context, bar.text, x + 4, y + FLAME.row / 2, room - 8);
  }
}

function flameTime(view, time) {
  return view.steps ? `${seconds(time / view.steps)} a step` : seconds(time);
}

function flameAmount(view, time) {
  return `${flameTime(view, time)}, ${percent(time, view.graph.seconds)}`;
}

function flameLegend(view) {
  const present = new Set(view.bars.map((bar) => bar.kind));
  const { stalls } = view.graph;
  return legend(Object.entries(FLAME_KINDS)
    .filter(([kind]) => kind !== "thread" && (present.has(kind) || stalls[kind] > 0))
    .map(([kind, [meaning, color]]) => (kind in stalls
      ? [`var(--${color})`, meaning, element("span.faint", ` ${flameAmount(view, stalls[kind])}`)]
      : [`color-mix(in srgb, var(--${color}) 42%, transparent)`, meaning])));
}

// Has show(graph) and search(text). A click on a bar zooms to it, and one on a bar above zooms out.
function flameChart(flames) {
  const view = { query: "", layout: [] };
  const [key, found] = [element("div"), element("span.faint.found")];
  const barAt = (x, y) => {
    const share = x / canvas.clientWidth;
    const hit = ({ bar, left, width }) => bar.depth === Math.floor(y / FLAME.row) && share >= left && share < left + width;
    return view.layout.find(hit)?.bar;
  };
  const describe = (x, y) => {
    const bar = barAt(x, y);
    return bar?.parent && `${bar.text}${bar.detail ? ` (${bar.detail})` : ""}: ${flameAmount(view, bar.seconds)}`;
  };
  const canvas = chart(FLAME.row, (...tools) => paintFlame(...tools, view), describe);
  const zoom = (focus) => {
    Object.assign(view, { focus, layout: flameLayout(view.bars, focus) });
    canvas.style.height = `${(1 + Math.max(...view.layout.map(({ bar }) => bar.depth))) * FLAME.row}px`;
    canvas.repaint();
  };
  const search = (text) => {
    view.query = text.trim().toLowerCase();
    const time = flameSearch(view.bars, view.query);
    found.textContent = !view.query ? "" : time ? `Matches: ${flameAmount(view, time)}` : "No match";
    canvas.repaint();
  };
  const show = (graph) => {
    Object.assign(view, { graph, steps: graph.part === "loop" ? flames.steps : 0 });
    view.bars = flameBars(graph, flames.labels, `${FLAME_TITLES[graph.of]}: ${flameTime(view, graph.seconds)}`);
    key.replaceChildren(flameLegend(view));
    zoom(view.bars[0]);
    search(view.query);
  };
  canvas.style.cursor = "pointer";
  canvas.addEventListener("click", (event) => zoom(barAt(event.offsetX, event.offsetY) ?? view.focus));
  return { canvas, key, found, show, search };
}

function inputField(type, onInput) {
  const input = Object.assign(element("input"), { type });
  input.addEventListener("input", () => onInput(input));
  return input;
}

function flamePart({ flames, loop, processes, timeline }) {
  if (!flames?.graphs.length) return null;
  const present = (key, options) => options.filter(([, value]) => flames.graphs.some((graph) => graph[key] === value));
  const kinds = present("of", Object.entries(FLAME_TITLES).map(([of, title]) => [title, of]));
  const parts = present("part", [["In the loop", "loop"], ["Whole run", "run"]]);
  if (loop?.brief) parts.reverse();
  const flame = flameChart(flames);
  const caption = element("p.faint");
  const chosen = { of: kinds[0][1], part: parts[0][1], all_frames: false };
  const choose = (change) => {
    Object.assign(chosen, change);
    const graph = flames.graphs.find((graph) => Object.keys(chosen).every((key) => graph[key] === chosen[key]));
    flame.show(graph ?? { ...chosen, seconds: 0, stalls: {}, bars: [] });
    const whose = processes.length > 1 ? `Process ${timeline.process}. ` : "";
    caption.textContent = visible(`${whose}${FLAME_CAPTIONS[chosen.of]} Click a bar to zoom, and one above it to zoom out.`);
  };
  const search = Object.assign(inputField("search", (input) => flame.search(input.value)), { placeholder: "Search" });
  search.setAttribute("aria-label", "Search the flame graph");
  return [
    element("h2", "Time by stack"),
    element("div.card.flame",
      element("div.row",
        choice("div.switch", kinds, (of) => choose({ of })),
        parts.length > 1 && choice("div.switch", parts, (part) => choose({ part })),
        element("label.faint", inputField("checkbox", (input) => choose({ all_frames: input.checked })), " All frames"),
        search,
        flame.found),
      caption, flame.key, flame.canvas),
  ];
}
