"""`gdm status`."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gdm.cli.options import RunNumber, Store
from gdm.cli.output import print_table

if TYPE_CHECKING:
    from gdm.storage.runs import Run

RUNS_SHOWN = 20


def status(
    store: Store,
    run: RunNumber = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the runs' whole records.")] = False,
) -> None:
    """Show a store's runs, and the settings, notes and failures of one."""
    from gdm.errors import InputError
    from gdm.storage.objects import open_store
    from gdm.storage.runs import read_runs

    objects = open_store(store)
    runs = read_runs(objects)
    current = next((record for record in reversed(runs) if record.has_results), None)
    chosen = [record for record in runs if run in (None, record.number)]
    if not chosen:
        raise InputError(
            f"The store {objects.location} has no run{'s' if run is None else f' {run}'}."
        )
    if as_json:
        typer.echo(json.dumps([record.model_dump(mode="json") for record in chosen], indent=1))
        return
    header = ["run", "status", "started", "finished", "variants", "dictionaries", "failures"]
    print_table(header, [_row(record, record is current) for record in chosen[-RUNS_SHOWN:]])
    finished = [record for record in chosen if record.finished]
    typer.echo("\n".join(_details((finished or chosen)[-1])))


def _row(run: "Run", is_current: bool) -> list[Any]:
    state = f"{run.status} (current)" if is_current else run.status
    times = [(time or "")[:19].replace("T", " ") for time in (run.started, run.finished)]
    dictionaries = sum(output.n_dictionaries for output in run.outputs)
    return [run.number, state, *times, len(run.outputs), dictionaries, len(run.failures)]


def _details(run: "Run") -> list[str]:
    lines = ["", f"Run {run.number} (times are UTC)", "Settings:"]
    for section, table in run.study.items():
        if text := _settings(table):
            lines.append(f"  {section}: {text}")
    lines += [f"Dataset: {output.dataset} {_settings(output.where)}" for output in run.outputs]
    lines += [f"Report: {run.report}"] if run.report else []
    lines += [f"Note: {note}" for note in run.notes]
    return lines + [f"Failed: {failure.what}: {failure.reason}" for failure in run.failures]


def _settings(table: Any) -> str:
    if not isinstance(table, dict):
        return "" if table is None else str(table)
    given = {key: value for key, value in table.items() if value not in (None, [], {})}
    return ", ".join(f"{key} = {json.dumps(v, ensure_ascii=False)}" for key, v in given.items())
