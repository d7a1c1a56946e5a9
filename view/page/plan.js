// The phase DAG, from left to right.

function drawn(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function drawPlan({ phases, systems, edges, barriers }) {
  const [gap, pitch, height, top] = [34, 40, 28, 28];
  const boxes = new Map();
  const labels = [];
  const most = phases.reduce((count, names) => Math.max(count, names?.length ?? 0), 0);
  let left = 1;
  phases.forEach((names, phase) => {
    if (!names) return;
    const width = 24 + 7.6 * names.reduce((letters, name) => Math.max(letters, name.length), 6);
    names.forEach((name, place) => boxes.set(name, { left, width, middle: top + pitch * (place + (most - names.length) / 2) + height / 2, phase }));
    labels.push(drawn("text", { class: "phase", x: left + width / 2, y: 9 }, `phase ${phase}`));
    left += width + gap;
  });
  const arrows = edges.map(({ from, to, reasons }) => {
    const [start, end] = [boxes.get(from), boxes.get(to)];
    const [x1, x2] = [start.left + start.width, end.left];
    const sag = end.phase - start.phase > 1 ? 0.75 * pitch : 0; // So that it passes under the boxes between.
    const d = `M${x1},${start.middle} C${x1 + gap / 2},${start.middle + sag} ${x2 - gap / 2},${end.middle + sag} ${x2},${end.middle}`;
    return drawn("path", { d }, drawn("title", {}, reasons.join("\n")));
  });
  const nodes = systems.map(({ name, tables, notes }) => {
    const { left, width, middle } = boxes.get(name);
    return drawn("g", {}, drawn("title", {}, [tables.length ? `over ${tables.join(", ")}` : "once", ...notes].join("; ")),
      drawn("rect", { x: left, y: middle - height / 2, width, height, rx: 6 }), drawn("text", { x: left + width / 2, y: middle }, name));
  });
  reveal("#plan").querySelector(".scroll").replaceChildren(
    drawn("svg", { width: left, height: top + pitch * most }, ...labels, ...arrows, ...nodes));
  find("#barriers").replaceChildren(...barriers.map(({ after, carries }, index) =>
    make("li", {}, `Barrier ${index + 1}${after.length ? `, after ${after.at(-1)},` : ""} carries ${carries.join(", ")}.`)));
}
