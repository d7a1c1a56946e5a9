// One small plot for each column of the series.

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

class SeriesPlots {
  plots = new Map();

  draw(history) {
    const ticks = unpack(history.ticks);
    if (ticks.length === 0) return;
    const points = (packed) => Array.from(unpack(packed), (y, at) => ({ x: ticks[at], y: Number.isFinite(y) ? y : null }));
    const present = (packed) => unpack(packed).filter((value) => !Number.isNaN(value));
    const latest = ({ last }) => present(last).at(-1) ?? "missing";
    const isFlat = (line) => new Set([...present(line.low), ...present(line.high)]).size <= 1;
    const changing = history.lines.filter((line) => !isFlat(line));
    reveal("#series");
    fillTerms(find("#constants"), history.lines.filter(isFlat).map((line) => [`${line.name}, unchanged`, show(latest(line))]));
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
  }
}
