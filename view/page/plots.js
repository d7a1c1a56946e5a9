// One small plot for each column of the series.

class Plot {
  constructor(name, axisTitle, hasLegend = false) {
    const canvas = make("canvas", { role: "img", ariaLabel: `A plot of ${name}` });
    this.note = make("span");
    find("#plots").append(make("figure", {}, make("figcaption", {}, make("b", {}, name), this.note), make("div", {}, canvas)));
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
        datasets: { scatter: { showLine: true } },
        scales: { x: { ticks, bounds: "data", title: { display: Boolean(axisTitle), text: axisTitle } }, y: { ticks } },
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
  plots = [];

  draw(history) {
    const ticks = unpack(history.ticks);
    const points = (packed) => Array.from(unpack(packed), (y, at) => ({ x: ticks[at], y: Number.isFinite(y) ? y : null }));
    reveal("#series");
    find("#plots").style.setProperty("--plot-width", history.lines.length < 4 ? "100%" : "260px");
    history.lines.forEach(({ name, last, low, high }, index) => {
      const colour = colourAt(index);
      const line = { label: name, data: points(last), borderColor: colour, backgroundColor: colour };
      const range = [
        { data: points(low), borderWidth: 0 },
        { data: points(high), borderWidth: 0, fill: "-1", backgroundColor: `${colour}44` },
      ];
      this.plots[index] ??= new Plot(name);
      this.plots[index].draw(low.bytes === high.bytes ? [line] : [line, ...range], ticks.length ? show(unpack(last).at(-1)) : "");
    });
  }
}
