"""The melting crystal on LAMMPS, with the settings of its standard benchmark. The variant is a style's suffix."""

import re
import subprocess
import sys
from pathlib import Path

from job import Job, report

SCRIPT = """
units lj
lattice fcc 0.8442
region cube block 0 {cells} 0 {cells} 0 {cells}
create_box 1 cube
create_atoms 1 box
mass * 1
velocity all create 1.44 1 dist gaussian
pair_style lj/cut 2.5
pair_coeff * * 1 1
neighbor 0.3 bin
neigh_modify every 20 delay 0 check no
fix step all nve
run {ticks}
print "potential=$(pe) kinetic=$(ke)"
"""


def main() -> None:
    job = Job.from_arguments()
    Path("in.crystal").write_text(SCRIPT.format(cells=job.size, ticks=job.ticks))
    tools = Path(sys.executable).parent
    command = [f"{tools}/lmp", "-in", "in.crystal", "-log", "none"]
    style = {"plain": [], "opt": ["-sf", "opt"], "omp": ["-sf", "omp", "-pk", "omp", str(job.threads)]}[job.variant]
    ranks = (
        [f"{tools}/mpiexec", "--allow-run-as-root", "--oversubscribe", "-n", str(job.threads)]
        if job.variant != "omp" and job.threads > 1
        else []
    )
    printed = subprocess.run([*ranks, *command, *style], check=True, capture_output=True, text=True).stdout
    report({"seconds": float(re.findall(r"Loop time of (\S+)", printed)[0])})
    print(*re.findall(r"^potential=.*", printed, re.MULTILINE))


if __name__ == "__main__":
    main()
