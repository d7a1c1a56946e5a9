"""What lockstep writes, as pandas reads it."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

STUDY = Path(__file__).parents[2] / "examples/outbreak/study.py"


def assert_alike(name):
    text = pd.read_csv(f"{name}.csv", float_precision="round_trip")
    binary = pd.DataFrame(np.load(f"{name}.npy"))
    assert list(binary) == list(text)
    assert len(binary) == len(text) > 0
    for column in text:
        blank = {"f": np.nan, "O": ""}.get(binary[column].dtype.kind, 0)
        expected = text[column].astype(object).where(text[column].notna(), blank).astype(binary[column].dtype)
        pd.testing.assert_series_equal(binary[column], expected, check_exact=True)


@pytest.mark.parametrize("name", ["creature", "hungry", "series", "events", "hashes"])
def test_both_formats_agree_on_any_cluster(lockstep, name):
    for workers in (0, 3):
        lockstep("run", "ecosystem", "--set", "creatures=800", "--ticks", 40, "--workers", workers, "--out", workers)
        for form in ("csv", "npy"):
            lockstep("export", workers, name, "--every", 10, "--presence", "--out", f"{workers}.{form}")
    for form in ("csv", "npy"):
        assert Path(f"0.{form}").read_bytes() == Path(f"3.{form}").read_bytes()
    assert_alike("0")
    assert sorted(set(np.load("0.npy")["tick"])) == [0, 10, 20, 30, 40]


def test_a_sweep_with_a_failure_reads_in_both_formats(lockstep):
    lockstep("sweep", "lost", "--vary", "tick=7,20", "--seeds", 2, "--out", "sweep", status=1)
    for form in ("csv", "npy"):
        lockstep("export", "sweep", "results", "--out", f"results.{form}")
    assert_alike("results")
    assert pd.read_csv("results.csv").error.notna().tolist() == [True, True, False, False]


def test_an_empty_table_has_its_columns(lockstep):
    lockstep("run", "flocking", "--set", "birds=0", "--out", "run")
    lockstep("export", "run", "bird", "--out", "birds.npy")
    birds = np.load("birds.npy")
    assert (birds.shape, birds.dtype.names) == ((0,), ("id", "x", "y", "vx", "vy"))


def test_the_study_finds_the_threshold(lockstep):
    options = ["--lockstep", lockstep.path, "--people", "2000", "--seeds", "8", "--out", "study"]
    subprocess.run([sys.executable, STUDY, *options], check=True)
    sizes = pd.read_csv("study/outbreak.csv", index_col="transmission")["mean"]
    assert sizes.iloc[0] == pytest.approx(1 / 2000)
    assert sizes.iloc[1] < 0.02
    assert sizes.iloc[-1] > 0.7
    assert Path("study/outbreak.png").read_bytes().startswith(b"\x89PNG")


def test_the_second_tutorial_counts_every_case_in_its_stratum(lockstep):
    town = STUDY.parents[1] / "town"
    lockstep.path = lockstep.path.with_name("flu")
    files = ("--load", f"person={town}/people.csv", "--load", f"contact={town}/contacts.csv")
    assert lockstep.result("run", "flu", *files, "--workers", 2, "--out", "outbreak")["stopped"]
    lockstep("export", "outbreak", "cases", "--out", "cases.csv")
    lockstep("export", "outbreak", "person", "--at", "0", "--presence", "--out", "first.csv")
    lockstep("export", "outbreak", "person", "--presence", "--out", "last.csv")
    people = pd.read_csv("last.csv")[pd.read_csv("first.csv").ill == 0].query("immune == 1")
    bands = pd.cut(people.age, [0, 18, 65, 200], right=False, labels=["child", "adult", "elderly"]).astype(str)
    expected = people.groupby([bands, "district"]).size().to_dict()
    assert len(expected) == 6
    assert pd.read_csv("cases.csv").groupby(["band", "district"]).cases.sum().to_dict() == expected
    subprocess.run([sys.executable, town / "plot.py"], check=True)
    assert Path("cases.png").read_bytes().startswith(b"\x89PNG")
