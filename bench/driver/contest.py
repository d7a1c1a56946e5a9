"""Times lockstep and its peers on one workload, and checks each peer's statistics against lockstep's."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from . import process, report
from .engine import Engine, Result, World
from .suite import Suite

Statistics = dict[str, float]
LOCKSTEP = "lockstep"
RATIO = "The ratio is the fastest rival's time over lockstep's."


@dataclass(frozen=True)
class Entrant:
    name: str
    threads: int
    variant: str = "plain"
    ticks: int | None = None
    """Fewer than the contest's, for a slow peer, which then also runs only once."""


@dataclass(kw_only=True)
class Contest:
    title: str
    workload: str
    size: int
    ticks: int
    rivals: Sequence[Entrant]
    tolerances: Mapping[str, float]
    """Each statistic that is compared, and by what share it may differ."""
    speedup: float
    threads: Sequence[int] = (1, 2)

    def world(self, ticks: int) -> World:
        raise NotImplementedError

    def prepare(self, engine: Engine, directory: Path) -> None:
        """Writes the peers' input."""

    def recorded_statistics(self, engine: Engine, recording: Path) -> Statistics:
        raise NotImplementedError

    def written_statistics(self, directory: Path) -> Statistics:
        """Those that come from a peer's files, and not from what it prints."""
        return {}

    def units(self, statistics: Statistics) -> float:
        """What a tick's nanoseconds are divided by."""
        raise NotImplementedError


@dataclass
class Outcome:
    contest: Contest
    figures: dict[Entrant, float] = field(default_factory=dict)
    excuses: dict[Entrant, str] = field(default_factory=dict)
    widest_gap: float | None = None
    """Between a peer's statistic and lockstep's."""

    def best(self, name: str, threads: int) -> Entrant | None:
        """A peer may leave threads idle, where that is faster. lockstep may not."""
        allowed = [threads] if name == LOCKSTEP else range(1, threads + 1)
        entrants = (entrant for entrant in self.figures if entrant.name == name and entrant.threads in allowed)
        return min(entrants, key=self.figures.__getitem__, default=None)

    def own_figure(self, threads: int) -> float:
        return self.figures[Entrant(LOCKSTEP, threads)]


class _Referee:
    def __init__(self, suite: Suite, engine: Engine, contest: Contest, directory: Path) -> None:
        self.suite, self.engine, self.contest, self.directory = suite, engine, contest, directory
        self.outcome = Outcome(contest)
        self.references: dict[int, Statistics] = {}
        self.own_results: list[Result] = []

    def reference(self, ticks: int) -> Statistics:
        """Comes from a run of its own, since recording costs time. Its hash ties it to the timed runs."""
        if ticks not in self.references:
            recording = self.directory / f"run-{ticks}"
            result = self.engine.run(self.contest.world(ticks), "--out", recording, threads=2)
            if ticks == self.contest.ticks:
                self.own_results.append(result)
            self.references[ticks] = self.contest.recorded_statistics(self.engine, recording)
        return self.references[ticks]

    def score(self, entrant: Entrant, seconds_a_tick: float, statistics: Statistics) -> None:
        figure = 1e9 * seconds_a_tick / self.contest.units(statistics)
        self.outcome.figures[entrant] = min(figure, self.outcome.figures.get(entrant, math.inf))

    def time_lockstep(self, threads: int) -> None:
        ticks = self.contest.ticks
        result = self.engine.run(self.contest.world(ticks), threads=threads)
        self.own_results.append(result)
        self.score(Entrant(LOCKSTEP, threads), result.step_seconds / ticks, self.reference(ticks))

    def time_peer(self, entrant: Entrant, command: process.Command) -> None:
        contest, ticks = self.contest, entrant.ticks or self.contest.ticks
        job: process.Command = [contest.workload, contest.size, ticks, entrant.threads, entrant.variant]
        try:
            printed = process.run([*command, *job], directory=self.directory, limit=self.suite.limit)
            statistics = process.named_numbers(printed) | contest.written_statistics(self.directory)
            self.compare(statistics, self.reference(ticks))
            self.score(entrant, statistics["seconds"] / ticks, statistics)
        except process.TimedOut:
            self.outcome.excuses[entrant] = f"over {self.suite.limit} s"
        except process.Failed as failure:
            self.outcome.excuses[entrant] = "**failed**"
            self.suite.fail(
                f"{contest.title}, {entrant.name} ({entrant.variant}, {entrant.threads} threads): {failure}"
            )

    def compare(self, theirs: Statistics, ours: Statistics) -> None:
        for name, tolerance in self.contest.tolerances.items():
            gap = abs(theirs.get(name, math.inf) - ours[name]) / (abs(ours[name]) or 1)
            self.outcome.widest_gap = max(gap, self.outcome.widest_gap or 0)
            if not gap <= tolerance:
                raise process.Failed(
                    f"{name} is {theirs.get(name)}, not within {tolerance:g} of lockstep's {ours[name]}"
                )


def hold(suite: Suite, engine: Engine, contest: Contest) -> Outcome:
    commands = {rival: command for rival in contest.rivals if (command := suite.peers.command(rival.name))}
    process.progress(f"running {contest.title}")
    with suite.directory() as directory:
        referee = _Referee(suite, engine, contest, directory)
        if commands:
            contest.prepare(engine, directory)
        for turn in range(suite.repeat):
            for threads in contest.threads:
                referee.time_lockstep(threads)
            for rival, command in commands.items():
                if rival not in referee.outcome.excuses and (turn == 0 or rival.ticks is None):
                    referee.time_peer(rival, command)
        suite.expect_one_hash(contest.title, referee.own_results)
        return referee.outcome


def _peer_cell(outcome: Outcome, name: str, threads: int) -> str:
    best = outcome.best(name, threads)
    if best is None:
        excuses = (text for rival, text in outcome.excuses.items() if rival.name == name and rival.threads <= threads)
        return next(excuses, "-")
    notes = [best.variant] if best.variant != "plain" else []
    notes += ["1 thread"] if best.threads < threads else []
    notes += [f"to tick {best.ticks}"] if best.ticks else []
    return report.figure(outcome.figures[best]) + (f" ({', '.join(notes)})" if notes else "")


def print_table(outcomes: Sequence[Outcome]) -> None:
    names = list(dict.fromkeys(rival.name for outcome in outcomes for rival in outcome.contest.rivals))
    rows = []
    for outcome in outcomes:
        for threads in outcome.contest.threads:
            own = outcome.own_figure(threads)
            theirs = [outcome.figures[best] for name in names if (best := outcome.best(name, threads))]
            verdict = report.at_least(min(theirs) / own, outcome.contest.speedup) if theirs else ["-"] * 3
            cells = [_peer_cell(outcome, name, threads) for name in names]
            gap = "-" if outcome.widest_gap is None else f"{outcome.widest_gap:.2g}"
            rows.append([outcome.contest.title, str(threads), report.figure(own), *cells, gap, *verdict])
    report.table(["Workload", "Threads", LOCKSTEP, *names, "Widest gap", *report.VERDICT_HEADS], rows)
