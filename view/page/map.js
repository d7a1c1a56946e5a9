// Draws a sample of the world: tables in space where they are, and others as one square an entity, in order of id.

const night = "#0b1020";
const tableColours = ["#3b9ef5", "#f0566f", "#a3b63a", "#e879c9"];
const memberColours = ["#3b9ef5", "#f59e0b", "#22c08a", "#14b8c9", "#e879c9", "#a3b63a"];
const shades = 32;
const rampBetween = (from, to) =>
  Array.from({ length: shades }, (_, step) =>
    `rgb(${from.map((start, part) => Math.round(start + ((to[part] - start) * step) / (shades - 1)))})`);
const pointRamp = rampBetween([59, 110, 245], [253, 224, 71]);
const groundRamp = rampBetween([24, 84, 58], [26, 24, 32]);
const wheel = Array.from({ length: shades }, (_, step) => `hsl(${(360 * step) / shades} 85% 63%)`);

const swatch = (background, className = "") => make("i", { className: `swatch ${className}`, style: `background: ${background}` });
const keyOf = (names, colours) => names.map((name, index) => make("span", {}, swatch(colours[index]), name));
const rampKey = (low, colours, high) => [make("span", {}, low, swatch(`linear-gradient(90deg, ${colours})`, "ramp"), high)];

function byField(layer, field, isAlone) {
  const values = unpack(field.values);
  if (field.values.type === "bool") {
    const colours = [layer.lattice ? night : palette[0], layer.lattice ? "#7dd3fc" : palette[1]];
    return { colours, of: (row) => values[row], key: keyOf(["false", "true"], colours) };
  }
  let low = Infinity, high = -Infinity;
  for (const value of values) if (Number.isFinite(value)) [low, high] = [Math.min(low, value), Math.max(high, value)];
  if (low > high) low = high = 0;
  if (!field.values.type.startsWith("f") && high - low < 6 && (isAlone || !layer.lattice)) {
    const names = Array.from({ length: high - low + 1 }, (_, step) => show(low + step));
    return { colours: palette, of: (row) => values[row] - low, key: keyOf(names, palette) };
  }
  const colours = layer.lattice && !isAlone ? groundRamp : pointRamp;
  const of = (row) => Math.min(Math.max(Math.floor((shades * (values[row] - low)) / (high - low)) || 0, 0), shades - 1);
  return { colours, of, key: rampKey(show(low), colours, show(high)) };
}

function byDirection(across, up) {
  const [x, y] = [unpack(across.values), unpack(up.values)];
  const of = (row) => Math.floor(shades * (Math.atan2(y[row], x[row]) / (2 * Math.PI) + 1)) % shades || 0;
  return { colours: wheel, of, key: rampKey("0°", wheel, "360°") };
}

function byPresence(layer, plain) {
  const marks = unpack(layer.marks);
  const hasRest = marks.includes(0);
  const colours = [plain, ...memberColours.filter((colour) => !hasRest || colour !== plain)];
  const of = (row) => (marks[row] === 0 ? 0 : 1 + ((31 - Math.clz32(marks[row])) % (colours.length - 1)));
  const named = layer.presence.map((_, bit) => colours[1 + (bit % (colours.length - 1))]);
  layer.presence.forEach((name, bit) => mapColours.set(name, named[bit]));
  return { colours, of, key: [...keyOf(layer.presence, named), ...keyOf(hasRest ? ["other"] : [], colours)] };
}

/** The ways to colour a layer, and the one that most likely says something. */
function colourings(layer, layers) {
  const points = layers.filter((other) => !other.lattice && other.count > 0);
  const plain = tableColours[layers.indexOf(layer) % tableColours.length];
  mapColours.set(layer.name, plain);
  const ways = [{ name: "one colour", build: () => ({ colours: [plain], of: () => 0, key: [make("span", {}, swatch(plain))] }) }];
  const add = (name, build) => ways.push({ name, build }) - 1;
  const presence = layer.marks ? add("presence", () => byPresence(layer, plain)) : 0;
  const fields = layer.fields.map((field) => add(field.name, () => byField(layer, field, points.length === 0)));
  const pair = layer.fields.findIndex((field, at) => field.name.endsWith("x") && layer.fields[at + 1]?.name === field.name.slice(0, -1) + "y");
  const direction = pair < 0 ? 0 : add("direction", () => byDirection(layer.fields[pair], layer.fields[pair + 1]));
  const likely = layer.lattice ? fields[0] : layer.presence.length > 1 ? presence : points.length > 1 ? 0 : direction || fields[0] || presence;
  return { ways, likely: likely ?? 0 };
}

class WorldMap {
  constructor(space) {
    this.space = space;
    this.canvas = find("#map");
    this.controls = new Map();
    addEventListener("resize", () => this.picture && this.draw(this.picture));
  }

  controlsFor(layer, { ways, likely }) {
    if (!this.controls.has(layer.name)) {
      const shown = make("input", { type: "checkbox", checked: true, onchange: () => this.draw(this.picture) });
      const way = choice(ways.map(({ name }) => name), likely, () => this.draw(this.picture));
      way.ariaLabel = `Colour ${layer.name} by`;
      const key = make("span", { className: "key" });
      find("#layers").append(make("div", { className: "layer" }, make("label", {}, shown, " ", layer.name), way, key));
      this.controls.set(layer.name, { shown, way, key });
    }
    return this.controls.get(layer.name);
  }

  draw(picture) {
    this.picture = picture;
    const layers = picture.layers.filter((layer) => layer.count > 0 || this.controls.has(layer.name));
    find("#world").hidden = layers.length === 0;
    if (layers.length === 0) return;
    find("#pictured").textContent = `after tick ${show(picture.tick)}`;
    const inSpace = layers.some((layer) => layer.x);
    const { left, right, bottom, top } = this.space ?? {};
    const shape = inSpace ? Math.min(Math.max((top - bottom) / (right - left), 0.15), 1.25) : 1;
    this.canvas.width = Math.round(this.canvas.clientWidth * devicePixelRatio);
    this.canvas.height = Math.round(this.canvas.width * shape);
    this.pen = this.canvas.getContext("2d");
    const points = layers.reduce((total, layer) => total + (layer.lattice ? 0 : layer.count), 0);
    for (const layer of [...layers].sort((a, b) => b.lattice - a.lattice || b.count - a.count)) {
      const choices = colourings(layer, layers);
      const { shown, way, key } = this.controlsFor(layer, choices);
      const colouring = choices.ways[way.value].build();
      const share = layer.lattice ? layer.stride ** 2 : layer.stride;
      const notes = [share > 1 && `1 in ${show(share)} shown`, !inSpace && "in order of id"].filter(Boolean);
      key.replaceChildren(...colouring.key, ...notes.map((note) => make("span", {}, note)));
      if (!shown.checked) continue;
      this.paint(layer, colouring, inSpace ? this.inSpace(layer, points) : this.inRows(layer, layers));
    }
    if (inSpace) this.drawSlices(picture.slices);
  }

  /** Each of these two returns a function that gives a row's rectangle. */
  inSpace(layer, points) {
    const { left, right, bottom, top, grid } = this.space;
    const { width, height } = this.canvas;
    const [x, y] = [unpack(layer.x), unpack(layer.y)];
    const across = (value) => ((value - left) / (right - left)) * width;
    const down = (value) => ((top - value) / (top - bottom)) * height;
    const cell = Math.min(across(left + 1), down(top - 1));
    if (layer.lattice) {
      return (row) => {
        const [from, to] = [Math.round(across(x[row])), Math.round(down(y[row] + layer.stride))];
        return [from, to, Math.round(across(x[row] + layer.stride)) - from, Math.round(down(y[row])) - to];
      };
    }
    const fitting = Math.min(Math.max(0.45 * Math.sqrt((width * height) / points), 1.5), 5 * devicePixelRatio);
    const size = grid && cell > 3 ? 0.78 * cell : fitting;
    const centre = grid ? 0.5 : 0;
    return (row) => [across(x[row] + centre) - size / 2, down(y[row] + centre) - size / 2, size, size];
  }

  inRows(layer, layers) {
    const { width } = this.canvas;
    const height = this.canvas.height / layers.length;
    const columns = Math.ceil(Math.sqrt((layer.count * width) / height));
    const side = Math.min(width / columns, height / Math.ceil(layer.count / columns));
    const top = layers.indexOf(layer) * height;
    return (row) => [(row % columns) * side, top + Math.floor(row / columns) * side, 0.82 * side, 0.82 * side];
  }

  paint(layer, { colours, of }, rectangleOf) {
    const groups = colours.map(() => []);
    for (let row = 0; row < layer.count; row++) groups[of(row)].push(row);
    groups.forEach((rows, colour) => {
      this.pen.fillStyle = colours[colour];
      for (const row of rows) this.pen.fillRect(...rectangleOf(row).map(Math.round));
    });
  }

  drawSlices(slices) {
    const { left, right, bottom, top, axis } = this.space;
    const { width, height } = this.canvas;
    this.pen.fillStyle = "#ffffffb0";
    for (const { from } of slices.slice(1)) {
      if (axis === "x") this.pen.fillRect(((from - left) / (right - left)) * width, 0, devicePixelRatio, height);
      else this.pen.fillRect(0, ((top - from) / (top - bottom)) * height, width, devicePixelRatio);
    }
  }
}
