"""Distributions against SciPy's, and rasters as NumPy and Matplotlib save them."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib import image
from scipy import stats


def fits_counts(sample, law):
    edges = np.unique(law.ppf(np.linspace(0.001, 0.999, 40)))
    edges = edges[law.sf(edges) > 1e-4]
    expected = np.diff([0, *law.cdf(edges), 1]) * len(sample)
    return stats.chisquare(np.bincount(np.searchsorted(edges, sample), minlength=len(expected)), expected).pvalue


@pytest.mark.parametrize(
    ("a", "b", "trials"),
    [(0.05, 0.5, 1), (0.45, 2.2, 7), (1, 1, 30), (9.5, 0.3, 100), (40, 3, 5000), (1e6, 0.4, 10**9)],
)
def test_draws_follow_their_distributions(lockstep, a, b, trials):
    lockstep("run", "draws", "--set", f"a={a}", "--set", f"b={b}", "--set", f"trials={trials}", "--out", "run")
    lockstep("export", "run", "sample", "--out", "sample.npy")
    sample = np.load("sample.npy")
    laws = {
        "log_normal": stats.lognorm(b, scale=np.e),
        "weibull": stats.weibull_min(a, scale=b),
        "gamma": stats.gamma(a, scale=b),
        "beta": stats.beta(a, b),
    }
    fits = {name: stats.kstest(sample[name], law.cdf).pvalue for name, law in laws.items()}
    fits["poisson"] = fits_counts(sample["poisson"], stats.poisson(a))
    fits["binomial"] = fits_counts(sample["binomial"], stats.binom(trials, b / (1 + b)))
    for index, weight in enumerate([a, 0, b, 1]):
        fits[index] = stats.binomtest(np.sum(sample["weighted"] == index), len(sample), weight / (a + b + 1)).pvalue
    assert min(fits.values()) > 1e-3, fits


SHADES = np.array([[255, 0, 128, 255], [7, 255, 255, 0], [255, 200, 0, 255]], np.uint8)  # The first line is y = 0.
ESRI = "NCOLS 4\r\nnrows 3\r\nxllcorner 5\r\nyllcorner 5\r\ncellsize 30\r\nNODATA_value -9999"
SAVERS = {
    "a.npy": lambda path: np.save(path, SHADES),
    "by_columns.npy": lambda path: np.save(path, np.asfortranarray(SHADES.astype(float))),
    "a.txt": lambda path: np.savetxt(path, SHADES, header="shades"),
    "a.csv": lambda path: pd.DataFrame(SHADES).to_csv(path, header=False, index=False),
    "a.txt.gz": lambda path: np.savetxt(path, SHADES, "%d"),
    "a.asc": lambda path: np.savetxt(
        path, np.where(SHADES == 255, -9999, SHADES.astype(int))[::-1], "%d", header=ESRI, comments=""
    ),
    "a.png": lambda path: image.imsave(path, np.dstack([SHADES] * 3), origin="lower"),
}
PLAN = ("run", "evacuation", "--set", "width=4", "--set", "height=3", "--set", "people=0", "--ticks", 0)


@pytest.mark.parametrize("name", SAVERS)
def test_a_raster_loads_cell_for_cell(lockstep, name):
    SAVERS[name](name)
    lockstep(*PLAN, "--load", f"plan.shade={name}", "--out", "run")
    lockstep("export", "run", "plan", "--out", "plan.csv")
    assert pd.read_csv("plan.csv").pivot(index="y", columns="x", values="shade").values.tolist() == SHADES.tolist()
    lockstep(*PLAN[:3], "width=5", *PLAN[4:], "--load", f"plan.shade={name}", status=2)
    whole = gzip.decompress(Path(name).read_bytes()) if name.endswith(".gz") else Path(name).read_bytes()
    Path("cut").write_bytes(whole[: len(whole) * 2 // 3])
    lockstep(*PLAN, "--load", "plan.shade=cut", status=2)
