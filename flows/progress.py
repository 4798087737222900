"""How far each stage has come, as bars on a terminal."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

COMPILING = "compiling kernels, on first use only"


class Progress:
    """One bar a stage. Safe to advance from any thread."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._bars = bars.Progress(
            bars.SpinnerColumn(finished_text="✓" if console.encoding == "utf-8" else "+"),
            bars.TextColumn("{task.description:<8}"),
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TimeRemainingColumn(elapsed_when_finished=True),
            bars.TextColumn("[dim]{task.fields[note]}"),
            console=console,
            transient=True,
            refresh_per_second=4,
            speed_estimate_period=600,
            disable=not (console.is_terminal or console.is_jupyter),
        )
        self._stages: dict[str, bars.Task] = {}
        self._lock = threading.Lock()
        self._told_of_compiling = False

    @contextmanager
    def shown(self) -> Iterator["Progress"]:
        with self._bars:
            yield self

    def expect(self, stage: str, seconds: float) -> Callable[[], None]:
        """Add work to a stage. Returns what to call once it is done."""
        units = max(1, round(1000 * seconds))  # Whole numbers add up to the total exactly.
        with self._lock:
            if stage not in self._stages:
                self._bars.add_task(stage, total=0, note="")
                self._stages[stage] = self._bars.tasks[-1]
            bar = self._stages[stage]
            self._bars.update(bar.id, total=(bar.total or 0) + units)
        return lambda: self._advance(bar, units)

    def percent(self, stage: str) -> float:
        return self._stages[stage].percentage if stage in self._stages else 100.0

    def compiling(self) -> None:
        with self._lock:
            for bar in [bar for bar in self._stages.values() if not bar.finished][:1]:
                self._bars.update(bar.id, note=COMPILING)
            if self._bars.disable and not self._told_of_compiling:
                self._console.print(COMPILING.capitalize() + ".")
            self._told_of_compiling = True

    def _advance(self, bar: bars.Task, units: int) -> None:
        with self._lock:
            tenths = bar.percentage // 10
            self._bars.update(bar.id, advance=units, note="")
            # A log file, as under Slurm, gets a line for each tenth of a long stage.
            if self._bars.disable and bar.percentage // 10 > tenths and (bar.elapsed or 0) > 30:
                left = f", about {bar.time_remaining:,.0f} s left" if bar.time_remaining else ""
                self._console.print(f"{bar.description}: {bar.percentage:.0f}%{left}")
