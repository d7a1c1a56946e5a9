"""Plots the cases in cases.csv by age group, with a panel for each district."""

import pandas as pd
from matplotlib import pyplot

cases = pd.read_csv("cases.csv")
_, panels = pyplot.subplots(1, cases.district.nunique(), figsize=(8, 3), sharey=True, squeeze=False)
for panel, (district, rows) in zip(panels[0], cases.groupby("district"), strict=True):
    totals = rows.pivot(index="tick", columns="band", values="cases").cumsum()
    totals.plot(ax=panel, title=str(district), xlabel="day", ylabel="cases so far")
pyplot.savefig("cases.png", bbox_inches="tight")
