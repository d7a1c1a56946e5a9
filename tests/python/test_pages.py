"""The live page and the report, in headless Chromium. LOCKSTEP_SCREENSHOTS names a folder for pictures of them."""

import json
import os
import urllib.error
import urllib.request
from pathlib import Path

import pandas as pd
import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

MODELS = ["ecosystem", "epidemic", "flocking", "life", "schelling", "wolf-sheep"]
DRAWN = ["chemotaxis", "evacuation", "ising", "layers", "lennard-jones", "roads", "sugarscape"]
HTML = "<img src=x onerror=\"document.title='hacked'\">"


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, where):
        self.driver.get(where if isinstance(where, str) else where.resolve().as_uri())

    def text(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map((part) => part.textContent)", selector
        )

    def figures(self):
        script = """return [...find("#figures").children].map(
            (term) => [term.firstChild.textContent, term.lastChild.textContent])"""
        return dict(self.driver.execute_script(script))

    def wait(self, holds):
        return WebDriverWait(self.driver, 30, 0.05).until(lambda _: holds())

    def colours(self):
        """How many pixels of the map have each colour, leaving out the empty ones."""
        return self.driver.execute_script("""
            const map = find("#map"), counts = {};
            const image = map.getContext("2d").getImageData(0, 0, map.width, map.height);
            for (const pixel of new Uint32Array(image.data.buffer))
              if (pixel >>> 24) counts[pixel & 0xffffff] = (counts[pixel & 0xffffff] ?? 0) + 1;
            return counts""")

    def picture(self):
        return self.driver.execute_script('return find("#map").toDataURL()')

    def pixel(self, across, up):
        return self.driver.execute_script(
            """const map = find("#map");
            const [x, y] = [arguments[0] * map.width, (1 - arguments[1]) * map.height];
            return [...map.getContext("2d").getImageData(x, y, 1, 1).data]""",
            across,
            up,
        )

    def lines(self):
        """The points of each plot's first line, by name."""
        return self.driver.execute_script("""
            return Object.fromEntries([...document.querySelectorAll("figure")].map((figure) => [
              figure.querySelector("b").textContent,
              Chart.getChart(figure.querySelector("canvas")).data.datasets[0].data.map(({x, y}) => [x, y])]))""")

    def capture(self, name):
        if folder := os.environ.get("LOCKSTEP_SCREENSHOTS"):
            self.driver.find_element(By.TAG_NAME, "body").screenshot(f"{folder}/{name}.png")


@pytest.fixture
def page(chromium):
    chromium.get_log("browser")
    yield Page(chromium)
    errors = [entry["message"] for entry in chromium.get_log("browser") if entry["level"] == "SEVERE"]
    chromium.get("about:blank")
    assert errors == []


@pytest.mark.parametrize("model", MODELS)
def test_a_report_shows_the_run(lockstep, page, model):
    result = lockstep.result("run", model, "--ticks", 60, "--snapshot-every", 20, "--out", "run")
    lockstep("export", "run", "series", "--out", "series.csv")
    page.open(Path(lockstep("report", "run").strip()))
    page.capture(f"report-{model}")
    assert page.figures() == {"Tick": "60 of 60", "Hash after tick 60": result["hash"]}
    series = pd.read_csv("series.csv", float_precision="round_trip")
    assert page.lines() == {
        name: series[["tick", name]].values.tolist() for name in result["final"] if series[name].nunique() > 1
    }
    assert page.text("#constants dd") == [
        f"{value:,}" for name, value in result["final"].items() if name not in page.lines()
    ]
    plan = json.loads(lockstep("plan", model, "--format", "json"))
    assert page.text("#plan g text") == [system["name"] for system in plan["systems"]]
    assert len(page.colours()) > 1
    last = page.picture()
    page.driver.execute_script("Object.assign(find('#moment'), {value: 0}).dispatchEvent(new Event('input'))")
    assert page.figures()["Hash after tick 0"] == lockstep.result("run", model, "--ticks", 0)["hash"]
    assert page.picture() != last


@pytest.mark.parametrize("model", MODELS)
def test_the_live_page_follows_a_cluster(lockstep, page, model):
    run, url = lockstep.watch(
        model, "--ticks", 10**7, "--workers", 2, *(["--realtime"] if model in ("epidemic", "wolf-sheep") else [])
    )
    page.open(url)
    page.wait(lambda: "Time left" in page.figures() and not any(name.endswith("tick 0") for name in page.figures()))
    page.capture(f"live-{model}")
    figures = page.figures()
    label = next(name for name in figures if name.startswith("Hash"))
    assert page.text("#status") == ["running"]
    assert len(page.text("#workers tr")) == 3
    assert len(page.colours()) > 1
    page.wait(lambda: label not in page.figures())
    page.open("about:blank")
    run.kill()
    alone = lockstep.result("run", model, "--ticks", label.split()[-1].replace(",", ""))
    assert figures[label] == alone["hash"]


@pytest.mark.parametrize("model", DRAWN)
def test_a_report_plays_every_stored_tick(lockstep, page, model):
    lockstep("run", model, "--ticks", 60, "--snapshot-every", 5, "--out", "run")
    page.open(Path(lockstep("report", "run").strip()))
    page.capture(f"report-{model}")
    assert page.driver.find_element(By.ID, "moment").get_attribute("max") == "12"
    assert len(page.colours()) > 1
    last = page.picture()
    page.driver.find_element(By.ID, "play").click()
    page.wait(lambda: page.picture() != last)
    page.wait(lambda: page.text("#play") == ["Play"])
    assert page.picture() == last


@pytest.mark.parametrize("model", ["chemotaxis", "roads"])
def test_a_cluster_draws_what_one_process_does(lockstep, page, model):
    pictures = []
    for workers in (0, 3):
        _, url = lockstep.watch(model, "--ticks", 2, "--realtime", "--workers", workers)
        page.open(url)
        page.wait(lambda: page.text("#status") == ["finished"])
        pictures.append(page.colours())
        page.open("about:blank")
    assert len(pictures[0]) > 1
    assert sum(pictures[0].values()) == pytest.approx(sum(pictures[1].values()), rel=0.05)


@pytest.mark.parametrize("workers", [0, 3])
def test_the_page_ends_with_the_unwatched_world(lockstep, page, workers):
    world = ("ecosystem", "--ticks", 45, "--set", "creatures=60000")
    run, url = lockstep.watch(*world, "--realtime", "--workers", workers)
    page.open(url)
    page.wait(lambda: page.text("#status") == ["finished"])
    alone = lockstep.result(*("run", *world), "--out", "run")
    assert json.loads(run.communicate()[0])["hash"] == page.figures()["Hash after tick 45"] == alone["hash"]
    entities = [int(text.replace(",", "")) for text in page.text("#workers td:nth-child(3)")]
    assert (len(entities), sum(entities)) == (max(workers, 1), alone["final"]["creature"] + alone["final"]["food"])
    assert "1 in 2 shown" in page.text(".key")[0]
    watched = page.lines()
    page.open(Path(lockstep("report", "run").strip()))
    assert page.lines() == watched


def test_the_map_puts_things_where_they_are(lockstep, page):
    Path("cells.csv").write_text("x,y,alive\n1,3,1\n")
    lockstep(
        "run", "life", "--set", "width=8", "--set", "height=4", "--load", "cell=cells.csv", "--ticks", 0, "--out", "run"
    )
    page.open(Path(lockstep("report", "run").strip()))
    lit = [(x, y) for x in range(8) for y in range(4) if page.pixel((x + 0.5) / 8, (y + 0.5) / 4)[2] > 128]
    assert lit == [(1, 3)]


def test_a_sweeps_report_plots_its_means(lockstep, page):
    varied = ("--vary", "transmission=0:0.08:0.01", "--vary", "mean_degree=6,12")
    lockstep("sweep", "epidemic", "--set", "people=2000", *varied, "--seeds", 6, "--every", 10, "--out", "sweep")
    page.open(Path(lockstep("report", "sweep").strip()))
    page.capture("report-sweep")
    assert page.figures()["Runs"] == "108 of 108"
    results = pd.read_csv("sweep/results.csv").query("mean_degree == 6")
    means = results.query("tick == 100").groupby("transmission").recovered.mean()
    assert dict(page.lines()["recovered"]) == pytest.approx(means.to_dict())
    Select(page.driver.find_element(By.CSS_SELECTOR, "#choices select")).select_by_visible_text("tick")
    assert dict(page.lines()["infected"]) == pytest.approx(results.groupby("tick").infected.mean().to_dict())


def test_names_with_html_appear_as_text(lockstep, page):
    Path(f"{HTML}.csv").write_text("x,y,ticks,score\n1,2,0,1\n")
    world = ("hostile", "--load", f"thing={HTML}.csv")
    lockstep("run", *world, "--out", f"<!--<script>{HTML}")
    lockstep("sweep", *world, "--vary", "a=0,1", "--vary", "b=0,1", "--out", HTML, status=1)
    _, url = lockstep.watch(*world, "--realtime", "--ticks", 10**6)
    reports = [Path(lockstep("report", name).strip()) for name in (f"<!--<script>{HTML}", HTML)]
    for where in (url, *reports):
        page.open(where)
        page.wait(lambda: page.text("#model") == ["hostile"])
        assert HTML in page.text("#about")[0]
        assert f"{HTML}.csv" in page.text("#parameters dd")
        assert page.text("img") == page.text("td i") == []
        assert page.driver.title.endswith("lockstep")
    assert '=1+1, <i>"so"</i>' in page.text("td.error")


def test_the_server_only_reads_and_only_on_loopback(lockstep):
    _, url = lockstep.watch("herald", "--realtime", "--ticks", 10**6)
    assert url.startswith("http://127.0.0.1:")

    def status(path, **options):
        try:
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            return opener.open(urllib.request.Request(url + path, **options)).status
        except urllib.error.HTTPError as error:
            return error.code

    assert status("", method="POST") == 405
    assert status("../manifest.json") == 404
    assert status("state", headers={"Host": "elsewhere.example"}) == 403
    assert status("state", headers={"Host": "localhost:1"}) == 200
    lockstep("run", "herald", "--watch", url.split("/")[2], status=2)
