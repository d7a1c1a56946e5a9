// Draws a sample of the world: tables in space where they are, and others as one square an entity, in order of id.

const axisNames = ["x", "y", "z"];
const mostSlabs = 20;

const valuesOf = (layer, name) => {
  const field = layer.fields.find((each) => each.name === name);
  return field && unpack(field.values);
};

/** The largest of 1, 2 and 5 times a power of ten that fits. */
function roundLength(most) {
  const power = 10 ** Math.floor(Math.log10(most));
  return power * [5, 2, 1].find((factor) => factor * power <= most * 1.0001);
}

class WorldMap {
  constructor(spaces) {
    this.spaces = spaces;
    this.canvas = find("#map");
    this.controls = new Map();
    const redraw = () => this.picture && this.draw(this.picture);
    this.bases = spaces.flatMap(({ base }, index) => (base === index ? [index] : []));
    this.base = choice(this.bases.map((index) => spaces[index].name), 0, redraw);
    this.along = choice(axisNames.map((name) => `along ${name}`), 2, redraw);
    this.depth = make("input", { type: "range", min: -1, value: -1, oninput: redraw });
    this.slab = make("span");
    [this.base.ariaLabel, this.along.ariaLabel, this.depth.ariaLabel] = ["Space", "Look", "Depth"];
    find("#view").append(this.base, this.along, this.depth, this.slab);
    addEventListener("resize", redraw);
  }

  controlsFor(layer, { ways, likely }) {
    if (!this.controls.has(layer.name)) {
      const shown = make("input", { type: "checkbox", checked: true, onchange: () => this.draw(this.picture) });
      const way = choice(ways.map(({ name }) => name), likely, () => this.draw(this.picture));
      way.ariaLabel = `Colour ${layer.name} by`;
      const key = make("span", { className: "key" });
      const line = make("div", { className: "layer" }, make("label", {}, shown, " ", layer.name), way, key);
      find("#layers").append(line);
      this.controls.set(layer.name, { shown, way, key, line });
    }
    return this.controls.get(layer.name);
  }

  draw(picture) {
    this.picture = picture;
    const base = this.bases[this.base.value];
    const all = picture.layers.filter((layer) => layer.count > 0 || this.controls.has(layer.name));
    const layers = all.filter((layer) => layer.space === undefined || this.spaces[layer.space].base === base);
    find("#world").hidden = all.length === 0;
    if (all.length === 0) return;
    find("#pictured").textContent = `after tick ${show(picture.tick)}`;
    const inSpace = all.some((layer) => layer.position);
    find("#view").hidden = !inSpace;
    if (inSpace) this.aim(this.spaces[base], layers);
    this.canvas.width = Math.round(this.canvas.clientWidth * devicePixelRatio);
    this.canvas.height = Math.round(this.canvas.width * (inSpace ? Math.min(Math.max(this.size[1] / this.size[0], 0.15), 1.25) : 1));
    this.pen = this.canvas.getContext("2d");
    for (const { line } of this.controls.values()) line.hidden = true;
    const depthOf = (layer) => (layer.lattice ? 0 : layer.ends ? 1 : 2);
    for (const layer of [...layers].sort((a, b) => depthOf(a) - depthOf(b) || b.count - a.count)) this.drawLayer(layer, layers, inSpace);
    if (!inSpace) return;
    this.drawSlices(picture.slices, picture.layers.find((layer) => layer.position).space);
    this.drawScale();
  }

  /** Chooses the two axes that are shown, the rectangle, and in three dimensions the slab. */
  aim(space, layers) {
    const isDeep = space.dimensions === 3;
    this.base.hidden = this.bases.length < 2;
    this.along.hidden = this.depth.hidden = this.slab.hidden = !isDeep;
    const hidden = isDeep ? Number(this.along.value) : 2;
    this.space = space;
    this.axes = [...[0, 1, 2].filter((axis) => axis !== hidden), hidden];
    this.low = this.axes.map((axis) => space.low[axis]);
    this.size = this.axes.map((axis) => space.high[axis] - space.low[axis]);
    const grid = layers.filter((layer) => layer.lattice).map((layer) => this.spaces[layer.space])[0];
    const slabs = grid ? grid.high[hidden] - grid.low[hidden] : mostSlabs;
    this.depth.max = slabs - 1;
    const slab = isDeep ? Number(this.depth.value) : -1;
    this.range = slab < 0 ? [-Infinity, Infinity] : [slab, slab + 1].map((edge) => this.low[2] + (this.size[2] * edge) / slabs);
    this.slab.textContent = slab < 0 ? "all depths" : `${axisNames[hidden]} from ${show(this.range[0])} to ${show(this.range[1])}`;
    if (!grid) this.closeIn(layers.filter((layer) => layer.position && layer.count > 1));
  }

  /** A crowd that fills under a tenth of its space each way is shown by itself. */
  closeIn(layers) {
    const ranges = [0, 1].map((side) => rangeOf(layers.flatMap((layer) => rangeOf(this.coordinates(layer, side)))));
    const sizes = ranges.map(([low, high]) => high - low);
    const longest = Math.max(...sizes);
    if (longest === 0 || sizes.some((size, side) => size > this.size[side] / 10)) return;
    ranges.forEach(([low, high], side) => {
      this.size[side] = 1.1 * Math.max(sizes[side], longest / (side === 0 ? 1.25 : 6));
      this.low[side] = (low + high - this.size[side]) / 2;
    });
  }

  /** The length, in the space that is shown, of one unit of a layer's own. */
  unit(layer, side) {
    const [own, axis] = [this.spaces[layer.space], this.axes[side]];
    return (this.space.high[axis] - this.space.low[axis]) / (own.high[axis] - own.low[axis]);
  }

  /** Along one side of the picture: where each row is, or the middle of its cell. */
  coordinates(layer, side) {
    const [own, axis, unit] = [this.spaces[layer.space], this.axes[side], this.unit(layer, side)];
    if (!layer.position[axis]) return new Float64Array(layer.count);
    const middle = own.grid ? (layer.lattice ? layer.stride : 1) / 2 : 0;
    return Float64Array.from(unpack(layer.position[axis]), (value) => this.space.low[axis] + (value + middle - own.low[axis]) * unit);
  }

  pixels(layer) {
    const { width, height } = this.canvas;
    const half = layer.lattice ? (layer.stride * this.unit(layer, 2)) / 2.001 : 0;
    const depths = this.coordinates(layer, 2);
    return {
      x: this.coordinates(layer, 0).map((value) => ((value - this.low[0]) / this.size[0]) * width),
      y: this.coordinates(layer, 1).map((value) => (1 - (value - this.low[1]) / this.size[1]) * height),
      isSeen: (row) => depths[row] + half >= this.range[0] && depths[row] - half < this.range[1],
    };
  }

  drawLayer(layer, layers, inSpace) {
    const choices = colourings(layer, layers);
    const { shown, way, key, line } = this.controlsFor(layer, choices);
    line.hidden = false;
    const { colours, of, key: legend } = choices.ways[way.value].build();
    const share = layer.stride ** (layer.lattice ? this.space.dimensions : layer.ends ? 2 : 1);
    const sizes = valuesOf(layer, layer.look.size);
    const largest = sizes && rangeOf(sizes)[1];
    const isProjected = layer.lattice && this.space.dimensions === 3 && this.range[0] === -Infinity;
    const notes = [share > 1 && `1 in ${show(share)} shown`, !inSpace && "in order of id", isProjected && "the highest at each place",
      sizes && `size by ${layer.look.size}, up to ${show(largest)}`].filter(Boolean);
    key.replaceChildren(...legend, ...notes.map((note) => make("span", {}, note)));
    if (!shown.checked) return;
    const scale = (row) => (sizes ? 0.6 + 2.4 * Math.sqrt(Math.max(sizes[row] / largest, 0) || 0) : 1);
    const mark = !inSpace ? this.inRows(layer, layers) : layer.ends ? this.asLines(layer, layers, scale)
      : layer.lattice ? this.asCells(layer) : this.asPoints(layer, layers, scale);
    const groups = colours.map(() => []);
    for (let row = 0; row < layer.count; row++) groups[of(row)].push(row);
    groups.forEach((rows, colour) => {
      this.pen.fillStyle = this.pen.strokeStyle = colours[colour];
      for (const row of rows) mark(row);
    });
  }

  fill(left, top, width, height) {
    const [x, y] = [Math.round(left), Math.round(top)];
    this.pen.fillRect(x, y, Math.round(left + width) - x, Math.round(top + height) - y);
  }

  /** Each of these four returns a function that draws a row. */
  asCells(layer) {
    const { x, y, isSeen } = this.pixels(layer);
    const [width, height] = [this.canvas.width, this.canvas.height].map((all, side) => (all * layer.stride * this.unit(layer, side)) / this.size[side]);
    return (row) => isSeen(row) && this.fill(x[row] - width / 2, y[row] - height / 2, width, height);
  }

  asPoints(layer, layers, scale) {
    const { width, height } = this.canvas;
    const { x, y, isSeen } = this.pixels(layer);
    const points = layers.reduce((total, other) => total + (other.lattice || other.ends ? 0 : other.count), 0);
    const cell = Math.min((width * this.unit(layer, 0)) / this.size[0], (height * this.unit(layer, 1)) / this.size[1]);
    const fitting = Math.min(Math.max(0.45 * Math.sqrt((width * height) / points), 1.5), 5 * devicePixelRatio);
    const usual = this.spaces[layer.space].grid && cell > 3 ? 0.78 * cell : fitting;
    const [first, second] = (layer.look.heading ?? []).map((name) => valuesOf(layer, name));
    const hasHeading = first && this.axes[2] === 2;
    return (row) => {
      if (!isSeen(row)) return;
      const size = usual * scale(row);
      if (!hasHeading) return this.pen.fillRect(...[x[row] - size / 2, y[row] - size / 2, size, size].map(Math.round));
      const angle = second ? Math.atan2(second[row], first[row]) : first[row];
      this.pen.beginPath();
      for (const [turn, reach] of [[0, 1.3], [2.5, 0.9], [-2.5, 0.9]])
        this.pen.lineTo(x[row] + size * reach * Math.cos(angle + turn), y[row] - size * reach * Math.sin(angle + turn));
      this.pen.fill();
    };
  }

  asLines(layer, layers, scale) {
    const ends = layer.ends.map(({ table, places }) => ({ nodes: layers.find(({ name }) => name === table), places: unpack(places) }));
    if (ends.some(({ nodes }) => !nodes)) return () => {};
    const [from, to] = ends.map(({ nodes, places }) => ({ ...this.pixels(nodes), places }));
    const crossesSeam = (side, gap) => this.space.wraps[this.axes[side]] && Math.abs(gap) > [this.canvas.width, this.canvas.height][side] / 2;
    return (row) => {
      const [a, b] = [from.places[row], to.places[row]];
      if (a < 0 || b < 0 || !(from.isSeen(a) || to.isSeen(b))) return;
      if (crossesSeam(0, from.x[a] - to.x[b]) || crossesSeam(1, from.y[a] - to.y[b])) return;
      this.pen.lineWidth = scale(row) * devicePixelRatio;
      this.pen.beginPath();
      this.pen.moveTo(from.x[a], from.y[a]);
      this.pen.lineTo(to.x[b], to.y[b]);
      this.pen.stroke();
    };
  }

  inRows(layer, layers) {
    const { width } = this.canvas;
    const height = this.canvas.height / layers.length;
    const columns = Math.ceil(Math.sqrt((layer.count * width) / height));
    const side = Math.min(width / columns, height / Math.ceil(layer.count / columns));
    const top = layers.indexOf(layer) * height;
    return (row) => this.pen.fillRect(...[(row % columns) * side, top + Math.floor(row / columns) * side, 0.82 * side, 0.82 * side].map(Math.round));
  }

  drawSlices(slices, space) {
    const own = this.spaces[space];
    const side = this.axes.indexOf(own.axis);
    if (this.spaces[own.base] !== this.space || side === 2) return;
    const { width, height } = this.canvas;
    this.pen.fillStyle = "#ffffffb0";
    for (const { from } of slices.slice(1)) {
      const part = (this.space.low[own.axis] + (from - own.low[own.axis]) * this.unit({ space }, side) - this.low[side]) / this.size[side];
      if (side === 0) this.pen.fillRect(part * width, 0, devicePixelRatio, height);
      else this.pen.fillRect(0, (1 - part) * height, width, devicePixelRatio);
    }
  }

  drawScale() {
    const length = roundLength(this.size[0] / 4);
    find("#scale i").style.width = `${(100 * length) / this.size[0]}%`;
    find("#scale span").textContent = `${show(length)} along ${axisNames[this.axes[0]]}`;
    reveal("#scale");
  }
}
