// A sweep: each measure against one parameter, with a dot for each run and a line through their means.

const mostDots = 3000;
const mostListed = 500;
const mostPlots = 48;

function groupBy(rows, column) {
  const groups = new Map();
  for (const row of rows) {
    const key = column < 0 ? "mean" : row[column];
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(row);
  }
  return [...groups].sort(([a], [b]) => a - b);
}

function sweepDatasets({ header }, rows, measure, along, split, hasDots) {
  // Files and dates stand in their order.
  const texts = [...new Set(rows.map((row) => row[along]))];
  const placeOf = texts.some((text) => Number.isNaN(Number(text))) ? (text) => texts.indexOf(text) + 1 : Number;
  const measured = rows.filter((row) => row[measure] !== "");
  const thinning = Math.ceil(measured.length / mostDots);
  return groupBy(measured, split).flatMap(([value, members], index) => {
    const colour = colourAt(index);
    const means = groupBy(members, along).map(([x, alike]) =>
      ({ x: placeOf(x), y: alike.reduce((sum, row) => sum + Number(row[measure]), 0) / alike.length }));
    const line = { label: split < 0 ? value : `${header[split]} ${value}`, data: means, borderColor: colour, backgroundColor: colour };
    const dots = members.filter((_, at) => at % thinning === 0).map((row) => ({ x: placeOf(row[along]), y: Number(row[measure]) }));
    return hasDots ? [line, { data: dots, showLine: false, pointRadius: 2.5, borderWidth: 0, backgroundColor: `${colour}55` }] : [line];
  });
}

function drawSweep(sweep) {
  const { header, rows, axes } = sweep;
  const [seed, tick, hash, error] = [axes + 1, axes + 2, header.length - 2, header.length - 1];
  const finals = rows.filter((row) => row[hash] !== "");
  const varied = Array.from({ length: axes }, (_, axis) => axis + 1);
  const across = [...varied, ...(rows.some((row) => !row[hash] && !row[error]) ? [tick] : []), seed];
  const chosen = { along: 0, split: Math.min(axes, 2) === 2 ? 2 : 0 };
  const measures = header.map((_, column) => column).slice(tick + 1, hash);
  const changing = measures.filter((column) => new Set(rows.map((row) => row[column]).filter(Boolean)).size > 1);
  let plots = [];
  const draw = () => {
    const [along, split] = [across[chosen.along], chosen.split === 0 ? -1 : varied[chosen.split - 1]];
    for (const plot of plots) plot.chart.destroy();
    find("#plots").replaceChildren();
    plots = (changing.length ? changing : measures).slice(0, mostPlots).map((measure) => {
      const plot = new Plot(header[measure], measure, header[along], true);
      plot.draw(sweepDatasets(sweep, along === tick ? rows : finals, measure, along, split, along !== tick), along === tick ? "" : header[measure].startsWith("mean.") ? "over time" : "at the last tick");
      return plot;
    });
  };
  const chooser = (label, key, options) => make("label", {}, label, choice(options, chosen[key], (index) => { chosen[key] = index; draw(); }));
  reveal("#series");
  find("#series-title").textContent = "Results";
  find("#plots").style.cssText = "--plot-width: 380px; --plot-height: 300px";
  find("#choices").append(chooser("against ", "along", across.map((column) => header[column])),
    chooser("a line for each ", "split", ["(all together)", ...varied.map((column) => header[column])]));
  draw();

  const listed = [...rows.filter((row) => row[error]), ...finals];
  const shown = sweep.failures ? header.length : error;
  find("#listed").textContent = listed.length > mostListed ? `the first ${mostListed}; results.csv has all` : "";
  reveal("#runs").querySelector(".scroll").append(tableOf(header.slice(0, shown), listed.slice(0, mostListed).map((row) =>
    row.slice(0, shown).map((text, column) => make("td", { className: column === error ? "error" : "" }, text)))));
}
