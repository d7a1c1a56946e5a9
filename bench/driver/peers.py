"""Installs and builds the peers, each when it is first needed."""

import os
import platform
import shutil
import tomllib
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from . import build, process

SOURCES = Path(__file__).resolve().parent.parent / "peers"
ENTT, MESA, REPAST = "3.16.0", "3.5.4", "1.3.1"
PYTHON, MPICH, TORCH = "3.12", "4.3.2", "2.13.0"
AMBER, NUMBA = "0.5.2", "0.68.1"
LAMMPS, COVASIM = "2025.07.22", "3.1.9"
BY_HAND, TWIN = "by hand", "twin"


@dataclass(frozen=True)
class Installed:
    command: process.Command
    version: str


def _environment(prefix: Path, conda_packages: list[str], pypi_packages: list[str]) -> Path:
    """Makes a conda-forge environment, unless an earlier run finished one with the same packages."""
    stamp, wanted = prefix / "installed", " ".join(conda_packages + pypi_packages)
    if stamp.exists() and stamp.read_text() == wanted:
        return prefix
    process.progress(f"installing {wanted}")
    shutil.rmtree(prefix, ignore_errors=True)
    process.run(
        ["micromamba", "create", "-y", "-p", prefix, "--override-channels", "-c", "conda-forge", *conda_packages]
    )
    if pypi_packages:
        # Repast4Py compiles against MPI, whose wrapper would otherwise look for conda-forge's compiler.
        tools = {"PATH": f"{prefix / 'bin'}:{os.environ['PATH']}", "CC": "mpicxx", "CXX": "mpicxx", "MPICH_CXX": "c++"}
        process.run([prefix / "bin/python", "-m", "pip", "install", *pypi_packages], environment=tools)
    stamp.write_text(wanted)
    return prefix


def _entt(cache: Path, directory: Path) -> Installed:
    headers = _environment(cache / "entt", [f"entt={ENTT}"], []) / "include"
    source, program = SOURCES / "entt.cpp", cache / "entt/bench_entt"
    inputs = [source, SOURCES / "job.hpp", SOURCES.parent / "ecs_rules.hpp", Path(__file__)]
    if not program.exists() or any(file.stat().st_mtime > program.stat().st_mtime for file in inputs):
        flags = ["-std=c++20", "-O3", "-DNDEBUG", "-march=native", "-ffp-contract=off", "-pthread", "-Wall", "-Wextra"]
        compiler = build.compiler(directory)
        if "clang" in compiler and platform.machine() == "x86_64":
            flags += ["-mno-gather", "-mno-scatter"]  # Gathers and scatters can double the time of `seven`.
        process.run([compiler, *flags, "-isystem", headers, source, "-o", program])
    return Installed([program], ENTT)


def _crate(member: str, crate: str) -> Callable[[Path, Path], Installed]:
    def install(cache: Path, _directory: Path) -> Installed:
        manifest, target = SOURCES / "rust" / member / "Cargo.toml", cache / "cargo"
        native = {"RUSTFLAGS": "-C target-cpu=native", "CFLAGS": "-march=native"}
        process.run(
            ["cargo", "build", "--release", "--manifest-path", manifest, "--target-dir", target], environment=native
        )
        pin = tomllib.loads(manifest.read_text())["dependencies"][crate]["version"].lstrip("=")
        return Installed(
            [target / "release" / f"bench_{crate}"], f"{pin}, {process.run(['rustc', '-V']).split(' (')[0]}"
        )

    return install


def _mesa(cache: Path, _directory: Path) -> Installed:
    prefix = _environment(cache / "mesa", [f"python={PYTHON}", "pip"], [f"mesa=={MESA}", "networkx"])
    return Installed([prefix / "bin/python", SOURCES / "python/on_mesa.py"], f"{MESA}, Python {PYTHON}")


def _repast(cache: Path, _directory: Path) -> Installed:
    # PyPI's build of torch would bring gigabytes of CUDA.
    base = [f"python={PYTHON}", "pip", f"mpich={MPICH}", f"pytorch-cpu={TORCH}", "libblas=*=*openblas"]
    tools = _environment(cache / "repast4py", base, [f"repast4py=={REPAST}"]) / "bin"
    command: process.Command = [tools / "mpiexec", "-n", 2, tools / "python", SOURCES / "python/on_repast.py"]
    return Installed(command, f"{REPAST}, Python {PYTHON}, MPICH {MPICH}")


def _arrays(cache: Path, _directory: Path) -> Installed:
    prefix = _environment(cache / "arrays", [f"python={PYTHON}", "pip"], [f"ambr=={AMBER}", f"numba=={NUMBA}"])
    python = prefix / "bin/python"
    numpy = process.run([python, "-c", "import numpy; print(numpy.__version__)"]).strip()
    return Installed([python, SOURCES / "python/on_arrays.py"], f"NumPy {numpy}, Numba {NUMBA}, AMBER {AMBER}")


def _lammps(cache: Path, _directory: Path) -> Installed:
    prefix = _environment(cache / "lammps", [f"lammps={LAMMPS}=cpu*openmpi*"], [])
    return Installed([prefix / "bin/python", SOURCES / "python/on_lammps.py"], LAMMPS)


def _covasim(cache: Path, _directory: Path) -> Installed:
    prefix = _environment(cache / "covasim", [f"python={PYTHON}", "pip"], [f"covasim=={COVASIM}"])
    return Installed([prefix / "bin/python", SOURCES / "python/on_covasim.py"], COVASIM)


_INSTALLERS: dict[str, Callable[[Path, Path], Installed]] = {
    "entt": _entt,
    "bevy_ecs": _crate("bevy", "bevy_ecs"),
    "flecs_ecs": _crate("flecs", "flecs_ecs"),
    "krabmaga": _crate("krabmaga", "krabmaga"),
    "mesa": _mesa,
    "repast4py": _repast,
    "arrays": _arrays,
    "lammps": _lammps,
    "covasim": _covasim,
}
PEERS = list(_INSTALLERS)


class Peers:
    def __init__(self, cache: Path, build_directory: Path, chosen: Collection[str], simd: str) -> None:
        self._twins = "bench_twins_avx2" if simd == "avx2" else "bench_twins"
        self._cache, self._build, self._chosen = cache, build_directory, chosen
        self._commands: dict[str, process.Command] = {}
        self.versions: dict[str, str] = {}

    def command(self, name: str) -> process.Command | None:
        """None for a peer that was left out or will not install."""
        if name == BY_HAND:
            return [build.executable(self._build, "bench_by_hand")]
        if name == TWIN:
            return [build.executable(self._build, self._twins)]
        if name in self._chosen and name not in self.versions:
            process.progress(f"preparing {name}")
            try:
                installed = _INSTALLERS[name](self._cache, self._build)
                self._commands[name], self.versions[name] = installed.command, installed.version
            except process.Failed as failure:
                process.progress(f"{name} did not install: {failure}")
                self.versions[name] = "**did not install**"
        return self._commands.get(name)
