// One small plot for each column of the series, or for each measure that has groups.

function dropCrowdedEnd({ ticks }) {
  const [a, b, c] = ticks.slice(-3).map(({ value }) => value);
  if (c - b < 0.99 * (b - a)) ticks.pop();
}

class Plot {
  constructor(name, order, axisTitle = "", hasLegend = false) {
    const canvas = make("canvas", { role: "img", ariaLabel: `A plot of ${name}` });
    this.note = make("span");
    find("#plots").append(make("figure", { style: `order: ${order}` }, make("figcaption", {}, make("b", {}, name), this.note), make("div", {}, canvas)));
    const style = getComputedStyle(document.body);
    Chart.defaults.color = style.getPropertyValue("--faint");
    Chart.defaults.borderColor = style.getPropertyValue("--rule");
    const ticks = { maxTicksLimit: 5, maxRotation: 0, includeBounds: false };
    const isMain = (item) => item.dataset.label !== undefined;
    this.chart = new Chart(canvas, {
      type: "scatter",
      options: {
        locale: "en",
        animation: false,
        maintainAspectRatio: false,
        interaction: { mode: "nearest", axis: hasLegend ? "xy" : "x", intersect: false },
        elements: { point: { radius: 0 }, line: { borderWidth: 1.6, borderJoinStyle: "round" } },
        datasets: { scatter: { showLine: true, spanGaps: true } },
        scales: { x: { ticks: axisTitle ? ticks : { ...ticks, precision: 0 }, afterBuildTicks: dropCrowdedEnd, bounds: "data", min: axisTitle ? undefined : 0, title: { display: Boolean(axisTitle), text: axisTitle } }, y: { ticks } },
        plugins: {
          legend: { display: hasLegend, labels: { boxWidth: 10, boxHeight: 10, filter: (item) => item.text !== undefined } },
          tooltip: { filter: isMain, callbacks: { label: ({ parsed }) => `${show(parsed.y)} at ${show(parsed.x)}` } },
        },
      },
    });
  }

  draw(datasets, note = "") {
    this.note.textContent = note;
    this.chart.data.datasets = datasets;
    this.chart.update();
  }
}

const mostLines = 24;

/** Splits "cases:age=3:region=2" into the measure and the value of each key. */
function parseColumn(name) {
  const [measure, ...keys] = name.split(":");
  return { measure, keys: keys.map((key) => key.split("=")) };
}

/** A line for each group, or for each value of one key, summed over the others. */
class GroupPlot {
  constructor(measure, keys, order) {
    this.plot = new Plot(measure, order, "", true);
    this.plot.note.closest("figure").className = "groups";
    this.key = keys.length > 1 ? 1 : 0;
    if (keys.length < 2) return;
    const ways = choice(["each group", ...keys.map(([name]) => `summed by ${name}`)], this.key, (key) => {
      this.key = key;
      this.draw(this.lines, this.ticks);
    });
    ways.ariaLabel = `Lines of ${measure}`;
    this.plot.note.before(ways);
  }

  draw(lines, ticks) {
    [this.lines, this.ticks] = [lines, ticks];
    const sums = new Map();
    for (const { name, last } of lines) {
      const { keys } = parseColumn(name);
      const label = (this.key === 0 ? keys : [keys[this.key - 1]]).map((key) => key.join(" ")).join(", ");
      const before = sums.get(label);
      sums.set(label, unpack(last).map((value, at) => (!before || Number.isNaN(before[at]) ? value : before[at] + (value || 0))));
    }
    const shown = [...sums].slice(0, mostLines);
    this.plot.draw(shown.map(([label, values], index) => {
      const colour = shown.length > palette.length ? pointRamp[Math.round((index * (shades - 1)) / (shown.length - 1))] : colourAt(index);
      return { label, data: Array.from(values, (y, at) => ({ x: ticks[at], y: Number.isFinite(y) ? y : null })), borderColor: colour, backgroundColor: colour };
    }), sums.size > mostLines ? `the first ${mostLines} of ${show(sums.size)}` : "");
  }
}

class SeriesPlots {
  plots = new Map();

  draw(history) {
    const ticks = unpack(history.ticks);
    if (ticks.length === 0) return;
    const points = (packed) => Array.from(unpack(packed), (y, at) => ({ x: ticks[at], y: Number.isFinite(y) ? y : null }));
    const present = (packed) => unpack(packed).filter((value) => !Number.isNaN(value));
    const latest = ({ last }) => present(last).at(-1) ?? "missing";
    const isFlat = (line) => new Set([...present(line.low), ...present(line.high)]).size <= 1;
    const plain = history.lines.filter(({ name }) => !name.includes(":"));
    const changing = plain.filter((line) => !isFlat(line));
    reveal("#series");
    fillTerms(find("#constants"), plain.filter(isFlat).map((line) => [`${line.name}, unchanged`, show(latest(line))]));
    find("#plots").style.setProperty("--plot-width", changing.length < 4 ? "100%" : "260px");
    for (const line of changing) {
      const { name, last, low, high } = line;
      const order = history.lines.indexOf(line);
      const colour = mapColours.get(name) ?? "#a78bfa";
      const range = [
        { data: points(low), borderWidth: 0 },
        { data: points(high), borderWidth: 0, fill: "-1", backgroundColor: `${colour}44` },
      ];
      if (!this.plots.has(name)) this.plots.set(name, new Plot(name, order));
      const main = { label: name, data: points(last), borderColor: colour, backgroundColor: colour };
      this.plots.get(name).draw(low.bytes === high.bytes ? [main] : [main, ...range], show(latest(line)));
    }
    this.drawGroups(history.lines.filter(({ name }) => name.includes(":")), ticks, plain.length);
  }

  drawGroups(lines, ticks, order) {
    for (const measure of new Set(lines.map(({ name }) => parseColumn(name).measure))) {
      const own = lines.filter(({ name }) => name.startsWith(`${measure}:`));
      if (!this.plots.has(measure)) this.plots.set(measure, new GroupPlot(measure, parseColumn(own[0].name).keys, order));
      this.plots.get(measure).draw(own, ticks);
    }
  }
}
