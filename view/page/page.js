// Fills the page from the scene inside it, or else keeps it up to date from the run that serves it.

function setStatus(text, isTrouble) {
  find("#status").textContent = text;
  find("#status").classList.toggle("trouble", isTrouble);
}

function drawHeading({ model, name, inputs }, about, parameters) {
  document.title = [name, model, "lockstep"].filter(Boolean).join(" · ");
  find("#model").textContent = model;
  find("#about").textContent = [...about, name].filter(Boolean).join(" · ");
  const loaded = Object.entries(inputs).map(([table, source]) => [`${table} from`, source.slice(0, source.lastIndexOf(" ")), "set"]);
  if (loaded.length + parameters.length > 0) fillTerms(reveal("#parameters").querySelector("dl"), [...loaded, ...parameters]);
}

function clockTime(seconds) {
  const two = (value) => String(Math.floor(value % 60)).padStart(2, "0");
  return `${Math.floor(seconds / 3600)}:${two(seconds / 60)}:${two(seconds)}`;
}

function drawWorkers(slices, space) {
  const share = (value) => make("td", {}, make("progress", { value: value ?? 0 }), `${Math.round(100 * value)}%`);
  const owned = ({ from, to }) => `${space ?? "id"} ${show(from)} ${to === null ? "and up" : `to ${show(to)}`}`;
  reveal("#workers").querySelector(".scroll").replaceChildren(tableOf(["Worker", "Slice", "Entities", "Load", "Barrier wait"],
    slices.map((slice) => [slice.worker, owned(slice), show(slice.entities), share(slice.load), share(slice.wait)])));
}

class RunView {
  constructor(run) {
    this.run = run;
    this.map = new WorldMap(run.spaces);
    this.plots = new SeriesPlots();
    drawHeading(run, [run.summary, `seed ${run.seed}`], run.parameters.map(({ name, value, set, help }) => [name, value, set ? "set" : "", help]));
    drawPlan(run.plan);
  }

  draw({ tick, rate, ending, history, pictures }) {
    setStatus(ending || (this.picture || pictures.length ? "running" : "starting"), Boolean(ending) && ending !== "finished");
    Object.assign(reveal("#progress"), { max: Math.max(this.run.ticks, 1), value: this.run.ticks ? tick : 1 });
    this.figures = [["Tick", `${show(tick)} of ${show(this.run.ticks)}`]];
    if (rate) this.figures.push(["Ticks a second", show(Number(rate.toPrecision(3)))]);
    if (rate && !ending) this.figures.push(["Time left", clockTime((this.run.ticks - tick) / rate)]);
    if (pictures.length) this.drawPicture(pictures.at(-1));
    this.drawFigures();
    this.plots.draw(history);
    if (pictures.length > 1) this.offerPlayback(pictures);
  }

  offerPlayback(pictures) {
    const last = pictures.length - 1;
    const [moment, button] = [Object.assign(find("#moment"), { max: last, value: last }), find("#play")];
    moment.oninput = () => {
      this.drawPicture(pictures[moment.value]);
      this.drawFigures();
    };
    let timer;
    const step = () => {
      moment.value = (Number(moment.value) + 1) % pictures.length;
      moment.oninput();
      if (Number(moment.value) === last) button.onclick();
    };
    button.onclick = () => {
      clearInterval(timer);
      timer = timer ? undefined : setInterval(step, 120);
      button.textContent = timer ? "Pause" : "Play";
    };
    reveal("#playback");
  }

  drawPicture(picture) {
    this.picture = picture;
    this.map.draw(picture);
    const space = this.run.spaces[picture.layers.find((layer) => layer.position)?.space];
    if (picture.slices.length) drawWorkers(picture.slices, axisNames[space?.axis]);
  }

  drawFigures() {
    const hash = this.picture ? [[`Hash after tick ${show(this.picture.tick)}`, this.picture.hash, "code"]] : [];
    fillTerms(find("#figures"), [...this.figures, ...hash]);
  }
}

function showSweep(sweep) {
  const { runs, successes, failures, seeds, parameters } = sweep;
  drawHeading(sweep, ["A sweep"], Object.entries(parameters).map(([name, value]) => [name, value, "set"]));
  setStatus(successes === runs ? "finished" : successes + failures === runs ? "finished, with failures" : "unfinished", successes < runs);
  fillTerms(find("#figures"), [["Runs", `${show(successes)} of ${show(runs)}`], ["Failed", show(failures)],
    ["Settings", show(runs / seeds)], ["Seeds for each", show(seeds)]]);
  drawSweep(sweep);
}

async function follow() {
  let view, picture;
  for (;; await new Promise((resume) => setTimeout(resume, 250))) {
    if (document.hidden && view) continue; // A page that nobody sees costs the run nothing.
    const state = await fetch(view ? `state?picture=${picture}` : "state").then((response) => response.json()).catch(() => null);
    if (state === null) {
      setStatus("the run has ended, or is out of reach", true);
      while (!(await fetch("state").then(({ ok }) => ok, () => false))) await new Promise((resume) => setTimeout(resume, 2000));
      return location.reload(); // It may be another run by now.
    }
    view ??= new RunView(state.run);
    picture = state.picture;
    view.draw(state);
    if (state.ending) return;
  }
}

const scene = JSON.parse(find("#scene").textContent);
if (scene === null) follow();
else if (scene.sweep) showSweep(scene.sweep);
else new RunView(scene.run).draw(scene);
