
// The GPU's time by layer, and who holds its memory.
function layersPart({ gpu_time: whole }) {
  if (!whole?.has_operators) return null;
  const time = (title, key) => ({ title, value: (row) => row[key], format: (value) => (value ? seconds(value) : "") });
  const times = [
    whole.backward_s > 0
      ? [time("Forward", "forward_s"), time("Backward", "backward_s"), time("Optimizer", "optimizer_s")]
      : time("Time", "seconds"),
    { title: "Share", value: (row) => row.seconds, format: (value) => percent(value, whole.seconds) },
  ].flat();
  const inside = { title: "In", value: (row) => row.library_location?.label, hint: (row) => row.library_location?.file };
  const places = whole.lines.some((row) => row.library_location) ? [placeColumn("Line"), inside] : [placeColumn("Line")];
  const untied = whole.backward_s - whole.tied_backward_s;
  return section(`The GPU's ${seconds(whole.seconds)}${whole.each_step ? " in a step" : ""}, by layer`, [
    tabbedTables([
      ["Operators", [{ title: "Operator", value: (row) => row.name }, ...times], whole.operators],
      ["Forward lines", [...places, ...times], whole.lines],
    ]),
    untied > 0.01 * whole.backward_s && element("p.faint",
      `${percent(untied, whole.backward_s)} of the backward time could not be tied to a forward line, `,
      "and stands under its own name."),
  ]);
}

const SIZE_UNITS = [[2 ** 30, "GiB"], [2 ** 20, "MiB"], [2 ** 10, "KiB"]];

function bytes(value) {
  const [size, unit] = SIZE_UNITS.find(([least]) => value >= least) ?? [1, "B"];
  return `${number(value / size)} ${unit}`;
}

function memoryPart({ memory }) {
  if (!memory) return null;
  const columns = [
    placeColumn(memory.tensors ? "Made at" : "Obtained at"),
    { title: memory.tensors ? "Tensors" : "Blocks", value: (row) => row.blocks, format: number },
    { title: "Held", value: (row) => row.bytes, format: bytes },
  ];
  return section(`GPU memory at its peak: ${bytes(memory.peak_bytes)} of ${bytes(memory.device_bytes)}`, [
    sortableTable(columns, memory.tensors ?? memory.holders),
    memory.remarks.map((remark) => element("p.faint", remark)),
  ]);
}
