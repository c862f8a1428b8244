
const PLOT = { height: 210, left: 64, right: 16, top: 24, bottom: 42 };
const PLOT_COLORS = ["fault", "gpu", "host", "range", "wait"];

function plotColor(index) {
  return PLOT_COLORS[index % PLOT_COLORS.length];
}

function extent(values) {
  const least = values.reduce((a, b) => Math.min(a, b));
  const most = values.reduce((a, b) => Math.max(a, b));
  return [least, most > least ? most : least + 1];
}

function paintPlotAxes(context, plot, picture, color) {
  const floor = PLOT.height - PLOT.bottom;
  context.textAlign = "right";
  for (const tick of ticks(...plot.yRange, 4)) {
    context.fillStyle = color("line");
    context.fillRect(PLOT.left, plot.y(tick), plot.width, 1);
    context.fillStyle = color("faint");
    context.fillText(number(tick), PLOT.left - 8, plot.y(tick));
  }
  context.textAlign = "center";
  for (const tick of ticks(...plot.xRange, 8)) context.fillText(tick, plot.x(tick), floor + 13);
  context.fillText(visible(picture.x_label), PLOT.left + plot.width / 2, floor + 33);
  context.textAlign = "left";
  context.fillText(visible(picture.y_label), 0, 8);
}

function paintSeries(context, plot, points, color, lineWidth) {
  context.strokeStyle = context.fillStyle = color;
  context.lineWidth = lineWidth;
  context.lineJoin = "round";
  context.beginPath();
  for (const [x, y] of points) context.lineTo(plot.x(x), plot.y(y));
  context.stroke();
  if (points.length > 80) return;
  for (const [x, y] of points) context.fillRect(plot.x(x) - 2, plot.y(y) - 2, 4, 4);
}

function seriesPicture(picture) {
  const points = picture.series.flatMap(({ name, points }) => points.map(([x, y]) => ({ name, x, y })));
  if (!points.length) return null;
  const plot = { xRange: extent(points.map(({ x }) => x)), yRange: extent([0, ...points.map(({ y }) => y * 1.05)]) };
  const share = (value, [least, most]) => (value - least) / (most - least);
  plot.x = (value) => PLOT.left + share(value, plot.xRange) * plot.width;
  plot.y = (value) => PLOT.top + (1 - share(value, plot.yRange)) * (PLOT.height - PLOT.top - PLOT.bottom);
  const paint = (context, width, color) => {
    plot.width = width - PLOT.left - PLOT.right;
    paintPlotAxes(context, plot, picture, color);
    // The first line is the widest, so that it shows where another runs over it.
    picture.series.forEach(({ points }, index) =>
      paintSeries(context, plot, points, color(plotColor(index)), index ? 1.3 : picture.series.length > 1 ? 3.5 : 1.8));
  };
  const describe = (x, y) => {
    const distance = (point) => Math.hypot(plot.x(point.x) - x, plot.y(point.y) - y);
    const nearest = points.reduce((a, b) => (distance(b) < distance(a) ? b : a));
    return distance(nearest) < 24 ? `${nearest.name}: ${number(nearest.y)} at ${number(nearest.x)}` : null;
  };
  return [
    chart(PLOT.height, paint, describe),
    legend(picture.series.map(({ name }, index) => [`var(--${plotColor(index)})`, name])),
  ];
}
