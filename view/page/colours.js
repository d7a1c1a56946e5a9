// The ways to colour a layer of the map.

const night = "#0b1020";
const tableColours = ["#3b9ef5", "#f0566f", "#a3b63a", "#e879c9"];
const memberColours = ["#3b9ef5", "#f59e0b", "#22c08a", "#14b8c9", "#e879c9", "#a3b63a"];
const shades = 32;
const rampThrough = (...stops) =>
  Array.from({ length: shades }, (_, step) => {
    const place = (step / (shades - 1)) * (stops.length - 1);
    const before = Math.min(Math.floor(place), stops.length - 2);
    return `rgb(${stops[before].map((start, part) => Math.round(start + (stops[before + 1][part] - start) * (place - before)))})`;
  });
// Each grows lighter all the way, so that it reads in grey too. The first is viridis.
const fieldRamp = rampThrough([68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]);
const pointRamp = rampThrough([59, 110, 245], [200, 120, 220], [255, 160, 110], [255, 240, 150]);
const groundRamp = rampThrough([20, 24, 48], [28, 70, 98], [46, 140, 110]);
const missing = "#8b8f99";
const wheel = Array.from({ length: shades }, (_, step) => `hsl(${(360 * step) / shades} 85% 63%)`);

const swatch = (background, className = "") => make("i", { className: `swatch ${className}`, style: `background: ${background}` });
const keyOf = (names, colours) => names.map((name, index) => make("span", {}, swatch(colours[index]), name));
const rampKey = (low, colours, high) => [make("span", {}, low, swatch(`linear-gradient(90deg, ${colours})`, "ramp"), high)];

function rangeOf(values) {
  let low = Infinity, high = -Infinity;
  for (const value of values) if (Number.isFinite(value)) [low, high] = [Math.min(low, value), Math.max(high, value)];
  return low > high ? [0, 0] : [low, high];
}

function byField(layer, field, isAlone) {
  const values = unpack(field.values);
  if (field.values.type === "bool") {
    const colours = [layer.lattice ? night : palette[0], layer.lattice ? "#7dd3fc" : palette[1]];
    return { colours, of: (row) => values[row], key: keyOf(["false", "true"], colours) };
  }
  const [low, high] = rangeOf(values);
  if (!field.values.type.startsWith("f") && high - low < 6 && (isAlone || !layer.lattice)) {
    const names = Array.from({ length: high - low + 1 }, (_, step) => show(low + step));
    return { colours: palette, of: (row) => values[row] - low, key: keyOf(names, palette) };
  }
  const ramp = !layer.lattice ? pointRamp : isAlone ? fieldRamp : groundRamp;
  const shade = (value) => Math.min(Math.floor((shades * (value - low)) / (high - low)) || 0, shades - 1);
  const odd = keyOf(values.every(Number.isFinite) ? [] : ["not finite"], [missing]);
  return { colours: [...ramp, missing], of: (row) => (Number.isFinite(values[row]) ? shade(values[row]) : shades), key: [...rampKey(show(low), ramp, show(high)), ...odd] };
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
  const points = layers.filter((other) => !other.lattice && !other.ends && other.count > 0);
  const plain = layer.ends ? "#5b6780" : tableColours[layers.indexOf(layer) % tableColours.length];
  mapColours.set(layer.name, plain);
  const ways = [{ name: "one colour", build: () => ({ colours: [plain], of: () => 0, key: [make("span", {}, swatch(plain))] }) }];
  const add = (name, build) => ways.push({ name, build }) - 1;
  const presence = layer.marks ? add("presence", () => byPresence(layer, plain)) : 0;
  const fields = layer.fields.map((field) => add(field.name, () => byField(layer, field, points.length === 0)));
  const pair = layer.fields.findIndex((field, at) => field.name.endsWith("x") && layer.fields[at + 1]?.name === field.name.slice(0, -1) + "y");
  const direction = pair < 0 ? 0 : add("direction", () => byDirection(layer.fields[pair], layer.fields[pair + 1]));
  const declared = fields[layer.fields.findIndex(({ name }) => name === layer.look.colour)];
  const likely = layer.ends ? 0 : layer.lattice ? fields[0] : layer.presence.length > 1 ? presence : points.length > 1 ? 0 : direction || fields[0] || presence;
  return { ways, likely: declared ?? likely ?? 0 };
}
