#!/usr/bin/env python3
"""How catching must a disease be to take hold in a town? Sweeps transmission over seeds, and plots outbreak size."""

import argparse
import subprocess
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd


def make_town(people: int) -> pd.DataFrame:
    """A synthetic contact network: everyone meets a household of four, and some of the twenty at their workplace."""
    random = np.random.default_rng(1)
    persons = pd.DataFrame(
        {"id": range(people), "home": np.arange(people) // 4, "work": random.permutation(people) // 20}
    )

    def pairs_sharing(place: str) -> pd.DataFrame:
        pairs = persons.merge(persons, on=place).rename(columns={"id_x": "source", "id_y": "target"})
        return pairs.loc[pairs.source < pairs.target, ["source", "target"]]

    return pd.concat([pairs_sharing("home"), pairs_sharing("work").sample(frac=0.3, random_state=random)])


def plot(runs: pd.DataFrame, sizes: pd.DataFrame, path: Path) -> None:
    figure, axes = plt.subplots(figsize=(7, 4), layout="constrained")
    runs.plot.scatter("transmission", "share", alpha=0.25, label="one seed", ax=axes)
    sizes["mean"].plot(color="black", label="mean", legend=True, ax=axes)
    axes.set(xlabel="Chance to infect a contact in a tick", ylabel="Share of the town ever infected")
    figure.savefig(path, dpi=150)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lockstep", default="lockstep", help="the executable")
    parser.add_argument("--contacts", type=Path, help="a CSV file with source and target (default: a synthetic town)")
    parser.add_argument("--people", type=int, default=50_000, help="in the synthetic town")
    parser.add_argument("--first-case", default="0", help="who is infected at the start")
    parser.add_argument("--seeds", default="20")
    parser.add_argument("--out", type=Path, default=Path("study"))
    options = parser.parse_args()

    options.out.mkdir(parents=True, exist_ok=True)
    contacts = options.contacts or options.out / "contacts.csv"
    if options.contacts is None:
        make_town(options.people).to_csv(contacts, index=False)

    world = ["epidemic", "--load", f"contact={contacts}", "--set", f"first_case={options.first_case}", "--ticks", "500"]
    grid = ["--vary", "transmission=0:0.15:0.01", "--seeds", options.seeds]
    subprocess.run([options.lockstep, "sweep", *world, *grid, "--out", options.out / "sweep"], check=True)

    runs = pd.read_csv(options.out / "sweep/results.csv")
    runs["share"] = 1 - runs.susceptible / runs.person
    sizes = runs.groupby("transmission")["share"].agg(["mean", "min", "max"])
    sizes.to_csv(options.out / "outbreak.csv")
    plot(runs, sizes, options.out / "outbreak.png")
    print(sizes.round(3), options.out / "outbreak.png", sep="\n")


if __name__ == "__main__":
    main()
