"use strict";

// Names from a trace reach the page only as text nodes or canvas text, with control characters spelled out.
function visible(text) {
  return String(text).replace(
    /[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g,
    (character) => "\\u" + character.charCodeAt(0).toString(16).padStart(4, "0"),
  );
}

// `description` is a tag with classes, as in "div.card". Children may be nested arrays, and absent.
function element(description, ...children) {
  const [tag, ...classes] = description.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const child of children.flat(Infinity)) {
    if (child) node.append(child instanceof Node ? child : visible(child));
  }
  return node;
}

function titled(node, title) {
  if (title) node.title = visible(title);
  return node;
}

const WHOLE = new Intl.NumberFormat("en-US");
const ROUNDED = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

function number(value) {
  return (Number.isInteger(value) ? WHOLE : ROUNDED).format(value);
}

const TIME_UNITS = [[1, "s"], [1e-3, "ms"], [1e-6, "\u00b5s"], [1e-9, "ns"]];

function timeUnit(value) {
  return TIME_UNITS.find(([size]) => Math.abs(value) >= size) ?? TIME_UNITS[0];
}

function seconds(value) {
  const [size, unit] = timeUnit(value);
  return `${number(Number((value / size).toPrecision(3)))} ${unit}`;
}

function percent(part, whole) {
  const share = whole > 0 ? (100 * part) / whole : 0;
  return share > 0 && share < 1 ? "<1%" : `${Math.round(share)}%`;
}

// About `count` round values between two numbers.
function ticks(from, to, count) {
  const rough = (to - from) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(from / step);
  const length = Math.min(Math.floor(to / step) - first + 1, 2 * count) || 0;
  return Array.from({ length }, (_, index) => Number(((first + index) * step).toPrecision(12)));
}

function legend(entries) {
  return element("div.legend", entries.map(([color, ...label]) => {
    const swatch = element("span.swatch");
    swatch.style.background = color;
    return element("span", swatch, label);
  }));
}

// Buttons of which one is pressed, at first the first. Options are [title, value].
function choice(description, options, choose) {
  const buttons = options.map(([title, value]) => {
    const button = element("button", title);
    button.addEventListener("click", () => {
      for (const other of buttons) other.setAttribute("aria-pressed", other === button);
      choose(value);
    });
    return button;
  });
  buttons[0]?.click();
  return element(description, buttons);
}

// A canvas that calls paint(context, width, color) whenever its size or the color scheme changes, and shows
// describe(x, y) as a tooltip.
function chart(height, paint, describe) {
  const canvas = element("canvas");
  canvas.style.height = `${height}px`;
  canvas.repaint = () => {
    const width = canvas.clientWidth;
    if (!width) return;
    canvas.width = width * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = "12px system-ui, sans-serif";
    context.textBaseline = "middle";
    const style = getComputedStyle(canvas);
    paint(context, width, (name) => style.getPropertyValue(`--${name}`));
  };
  new ResizeObserver(canvas.repaint).observe(canvas);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", canvas.repaint);

  const tooltip = document.getElementById("tooltip");
  canvas.addEventListener("pointerleave", () => (tooltip.hidden = true));
  canvas.addEventListener("pointermove", (event) => {
    const text = describe(event.offsetX, event.offsetY);
    tooltip.hidden = !text;
    tooltip.textContent = visible(text ?? "");
    tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 24))}px`;
    tooltip.style.top = `${event.clientY + 16}px`;
  });
  return canvas;
}
