
const LANE = { height: 24, labelWidth: 170, axisHeight: 22, leastDrag: 4, leastFault: 4 };

// A frame that is too long loses its file and its namespaces, and keeps its line's number.
function clippedText(context, text, x, y, width) {
  let shown = visible(text).slice(0, 200);
  const fits = () => context.measureText(shown).width <= width;
  const [, name = shown, line = ""] = shown.match(/^(\S+) \S+(:\d+)$/) ?? [];
  const plain = name.replace(/^(\w+::)+/, "");
  if (!fits()) shown = plain + line;
  for (let length = Math.min(plain.length, Math.floor(width / 4)); length >= 0 && !fits(); length--) {
    shown = length ? `${plain.slice(0, length)}\u2026${line}` : line;
  }
  if (fits()) context.fillText(shown, x, y);
}

function paintTimeAxis(context, view, height, color) {
  const [size, unit] = timeUnit(view.to);
  context.textAlign = "center";
  for (const tick of ticks(view.from, view.to, Math.max(2, Math.floor(view.width / 110)))) {
    context.fillStyle = color("line");
    context.fillRect(view.x(tick), 0, 1, height);
    context.fillStyle = color("faint");
    const label = `${Number((tick / size).toPrecision(10))} ${unit}`;
    const rightmost = LANE.labelWidth + view.width - context.measureText(label).width / 2;
    context.fillText(label, Math.min(view.x(tick), rightmost), height + LANE.axisHeight / 2 + 2);
  }
  context.textAlign = "left";
}

function paintLane(context, view, lane, top, color) {
  const middle = top + LANE.height / 2;
  const colors = {};
  context.fillStyle = color("faint");
  clippedText(context, lane.name, 0, middle, LANE.labelWidth - 8);
  for (const bar of lane.bars) {
    if (bar.end < view.from || bar.start > view.to) continue;
    const left = view.x(Math.max(bar.start, view.from));
    const width = view.x(Math.min(bar.end, view.to)) - left;
    context.fillStyle = colors[bar.style] ??= color(bar.style);
    context.globalAlpha = 0.2 + 0.8 * (bar.density ?? 1);
    const painted = Math.max(width > 5 ? width - 1 : width, bar.style === "fault" ? LANE.leastFault : 0.8);
    context.fillRect(Math.min(left, view.x(view.to) - painted), top + 3, painted, LANE.height - 6);
    context.globalAlpha = 1;
    if (width < 48 || !bar.label) continue;
    context.fillStyle = color(["wait", "framework"].includes(bar.style) ? "text" : "card");
    clippedText(context, bar.label, left + 5, middle, width - 10);
  }
}

function describeBar(view, lane, x) {
  const distance = (bar) => Math.max(view.x(bar.start) - x, x - view.x(bar.end), 0);
  const bar = lane?.bars.findLast((bar) => distance(bar) === 0) ?? lane?.bars.find((bar) => distance(bar) < 2);
  if (!bar) return null;
  const others = bar.count > 1 ? ` and ${number(bar.count - 1)} more` : "";
  return `${bar.label || lane.name}${others}: ${seconds(bar.end - bar.start)}, at ${seconds(bar.start)}`;
}

// Dragging zooms in on a stretch of time, and a double click shows all of it again.
function enableZoom(canvas, view) {
  const whole = { from: view.from, to: view.to };
  const update = (change) => Object.assign(view, change) && canvas.repaint();
  const share = (x) => Math.min(Math.max((x - LANE.labelWidth) / view.width, 0), 1);
  const time = (x) => view.from + share(x) * (view.to - view.from);
  canvas.style.cursor = "col-resize";
  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    view.drag = [event.offsetX, event.offsetX];
  });
  canvas.addEventListener("pointermove", (event) => view.drag && update({ drag: [view.drag[0], event.offsetX] }));
  canvas.addEventListener("pointercancel", () => update({ drag: null }));
  canvas.addEventListener("pointerup", () => {
    if (!view.drag) return;
    const [left, right] = view.drag.sort((a, b) => a - b);
    const [from, to] = [time(left), time(right)];
    update(right - left > LANE.leastDrag && to - from > 1e-7 ? { from, to, drag: null } : { drag: null });
  });
  canvas.addEventListener("dblclick", () => update(whole));
}

// Lanes are {name, bars: [{start, end, label, style, count, density}]}, in seconds.
function lanesChart(lanes, from, to) {
  const height = lanes.length * LANE.height;
  const view = { from, to: Math.max(to, from + 1e-7), width: 1, drag: null };
  view.x = (time) => LANE.labelWidth + ((time - view.from) / (view.to - view.from)) * view.width;
  const paint = (context, width, color) => {
    view.width = Math.max(width - LANE.labelWidth, 1);
    paintTimeAxis(context, view, height, color);
    lanes.forEach((lane, index) => paintLane(context, view, lane, index * LANE.height, color));
    if (!view.drag) return;
    context.globalAlpha = 0.2;
    context.fillStyle = color("host");
    context.fillRect(view.drag[0], 0, view.drag[1] - view.drag[0], height);
  };
  const describe = (x, y) => describeBar(view, lanes[Math.floor(y / LANE.height)], x);
  const canvas = chart(height + LANE.axisHeight, paint, describe);
  enableZoom(canvas, view);
  return canvas;
}

const BAR_MEANINGS = { fault: "the fault", gpu: "GPU work", host: "host", wait: "waiting" };

function lanesPicture(picture) {
  const lanes = picture.lanes.map(({ name, bars }) => ({
    name,
    bars: bars.map(({ start_at_s, end_at_s, label, style }) => ({ start: start_at_s, end: end_at_s, label, style })),
  }));
  const bars = lanes.flatMap((lane) => lane.bars);
  if (!bars.length) return null;
  // The picture counts from its own first bar, so that its axis has round, short labels.
  const origin = bars.reduce((least, bar) => Math.min(least, bar.start), Infinity);
  for (const bar of bars) [bar.start, bar.end] = [bar.start - origin, bar.end - origin];
  const used = Object.keys(BAR_MEANINGS).filter((style) => bars.some((bar) => bar.style === style));
  return [
    lanesChart(lanes, 0, bars.reduce((most, bar) => Math.max(most, bar.end), 0)),
    legend(used.map((style) => [`var(--${style})`, BAR_MEANINGS[style]])),
  ];
}

function timelineLanes(timeline) {
  return timeline.lanes.map(({ name, style, bars }) => ({
    name,
    bars: bars.map(([start, length, label, count, busy]) => ({
      start: start / 1e6,
      end: (start + length) / 1e6,
      label: timeline.names[label],
      density: busy / 100,
      count,
      style,
    })),
  }));
}

function overviewChart(timeline, findings) {
  const marks = findings.map((finding, index) => ({
    name: `${index + 1}. ${finding.rule}`,
    bars: finding.processes.includes(timeline.process)
      ? (finding.spans ?? []).map(([start, end]) => ({ start, end, style: "fault" }))
      : [],
  }));
  const lanes = [...marks.filter((lane) => lane.bars.length), ...timelineLanes(timeline)];
  return lanesChart(lanes, timeline.start_s, timeline.end_s);
}
