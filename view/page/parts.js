// Small parts that the rest share. Text only ever enters the page as text nodes.

const find = (selector) => document.querySelector(selector);

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function reveal(selector) {
  find(selector).hidden = false;
  return find(selector);
}

function choice(options, chosen, onChange) {
  const select = make("select", {}, ...options.map((text, index) => make("option", { value: index }, text)));
  select.value = chosen;
  select.onchange = () => onChange(Number(select.value));
  return select;
}

function tableOf(header, rows) {
  const cell = (content) => (content instanceof HTMLTableCellElement ? content : make("td", {}, content));
  return make("table", {}, make("tr", {}, ...header.map((name) => make("th", {}, name))),
    ...rows.map((row) => make("tr", {}, ...row.map(cell))));
}

/** Takes [name, value, class, tooltip] for each term. */
function fillTerms(list, terms) {
  list.replaceChildren(...terms.map(([name, value, className = "", title = ""]) =>
    make("div", { title }, make("dt", {}, name), make("dd", { className }, value))));
}

const arrayTypes = {
  bool: Uint8Array, i8: Int8Array, u8: Uint8Array, i16: Int16Array, u16: Uint16Array, i32: Int32Array,
  u32: Uint32Array, i64: BigInt64Array, u64: BigUint64Array, f32: Float32Array, f64: Float64Array,
};

function unpack({ type, bytes }) {
  const text = atob(bytes);
  const raw = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) raw[at] = text.charCodeAt(at);
  const values = new arrayTypes[type](raw.buffer);
  return type === "i64" || type === "u64" ? Float64Array.from(values, Number) : values;
}

function show(number) {
  const size = Math.abs(number);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return number.toExponential(3);
  return number.toLocaleString("en", size >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 });
}

const palette = ["#3b9ef5", "#f59e0b", "#22c08a", "#f0566f", "#a78bfa", "#14b8c9", "#e879c9", "#a3b63a"];
/** The colours that the map gives to tables and presence tables, which their plots share. */
const mapColours = new Map();
const colourAt = (index) => palette[index % palette.length];
