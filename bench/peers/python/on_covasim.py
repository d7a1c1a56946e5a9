"""The rules of `layers` on Covasim.

Workload `population` writes Covasim's own hybrid population as CSV files. Workload `layers` loads those and runs. Its
variant is `daily` or `fixed`, for the community's contacts, and then may have a colon and a count of seeds.
"""

import time

import covasim as cv
import numpy as np
import pandas as pd
from job import Job, report

NETWORKS = {"h": "household", "s": "school", "w": "work"}


def write_population(size: int) -> None:
    sim = cv.Sim(pop_size=size, pop_type="hybrid", verbose=0)
    sim.initialize()
    pd.DataFrame({"id": range(size), "age": sim.people.age.astype(int)}).to_csv("person.csv", index=False)
    for key, name in NETWORKS.items():
        layer = sim.people.contacts[key]
        ends = pd.DataFrame(np.sort([layer["p1"], layer["p2"]], axis=0).T, columns=["source", "target"])
        ends.query("source != target").drop_duplicates().to_csv(f"{name}.csv", index=False)


def load(job: Job, seed: int) -> cv.Sim:
    ages = pd.read_csv("person.csv").age.to_numpy()
    pairs = {key: pd.read_csv(f"{name}.csv").to_numpy(np.int32).T for key, name in NETWORKS.items()}
    pairs["c"] = np.random.default_rng(seed).integers(job.size, size=(2, 10 * job.size), dtype=np.int32)
    contacts = {key: {"p1": one, "p2": other} for key, (one, other) in pairs.items()}
    sim = cv.Sim(
        pop_size=job.size,
        pop_type="hybrid",
        pop_infected=job.size // 1000,
        n_days=job.ticks,
        rand_seed=seed,
        use_waning=False,
        viral_dist={"frac_time": 0.3, "load_ratio": 1, "high_cap": 4},
        dynam_layer={"h": 0, "s": 0, "w": 0, "c": int(job.variant.startswith("daily"))},
        verbose=0,
    )
    sim.popdict = {"uid": np.arange(job.size), "age": ages, "sex": np.zeros(job.size), "contacts": contacts}
    sim.initialize()
    return sim


def main() -> None:
    job = Job.from_arguments()
    if job.workload == "population":
        return write_population(job.size)
    for seed in range(int(job.variant.partition(":")[2] or 1)):
        sim = load(job, seed)
        start = time.perf_counter()
        sim.run()
        report({"seconds": time.perf_counter() - start})
        results = sim.results
        report(
            {
                f"susceptible_{seed}": results["n_susceptible"][-1],
                f"dead_{seed}": results["cum_deaths"][-1],
                f"peak_{seed}": results["n_infectious"].values.max(),
                f"day_{seed}": results["n_infectious"].values.argmax(),
            }
        )


if __name__ == "__main__":
    main()
