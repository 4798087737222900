"""What a sweep of variants, or a synthetic study, shows, in plain sentences."""

from collections.abc import Iterator, Sequence

import numpy as np

from gdm.analysis.designs import NOUNS
from gdm.report.setups import Setup, column, numeric_setting, series
from gdm.report.sweeps import FACTORS, Standing
from gdm.report.wording import Finding, counted, listing, percent, settings_text

_MOST_SENTENCES = 8
_RECOVERED = 90


def variant_findings(standings: Sequence[Standing]) -> Iterator[Finding]:
    measured = sorted((s for s in standings if np.isfinite(s.held_out)), key=lambda s: s.held_out)
    if not measured:
        yield Finding("none", "No held-out error was measured.", "Set analysis.halves above 0.")
    for signals in list(dict.fromkeys(one.signals for one in measured))[:_MOST_SENTENCES]:
        rivals = [one for one in measured if one.signals == signals]
        if rivals[0].held_out < rivals[-1].held_out:
            yield _lowest_error(rivals)
    for factor in FACTORS:
        if able := [one for one in standings if factor in one.best]:
            top = max(able, key=lambda one: one.best[factor][1])
            name, accuracy = top.best[factor]
            lowest = min(one.best[factor][1] for one in able)
            detail = f"{percent(accuracy)} under {name}; the worst variant has {percent(lowest)}."
            headline = f"The {NOUNS[factor]} is identified best with {top.name}:"
            if lowest == accuracy:
                headline = f"Every variant identifies the {NOUNS[factor]} equally well:"
                detail = f"{percent(accuracy)}."
            yield Finding("found", headline, detail)


def _lowest_error(rivals: Sequence[Standing]) -> Finding:
    best, *others = rivals
    detail = f"It leaves {best.held_out:.1%} of the energy of unseen trials unexplained"
    detail += f", and the worst on the same trials {others[-1].held_out:.1%}."
    if close := [one.name for one in others if one.held_out <= best.held_out + best.standard_error]:
        detail += f" Within one standard error of it: {listing(close, 4)}."
    return Finding("found", f"The held-out error is lowest with {best.name}.", detail)


def recovery_findings(setups: Sequence[Setup]) -> Iterator[Finding]:
    against = numeric_setting(setups)
    groups = series(setups, against) if against else [(one["where"], [one]) for one in setups]
    for others, group in groups[:_MOST_SENTENCES]:
        rates = column(group, "mean", "detection_0.99")
        span = " to ".join(dict.fromkeys(f"{rate:.1f}%" for rate in (rates.min(), rates.max())))
        headline = f"{span} of the atoms are recovered at 0.99"
        headline += f" with {settings_text(others)}." if others else "."
        detail = _trend(group, against) if against else _error(group[0])
        yield Finding("found" if rates.max() >= _RECOVERED else "none", headline, detail)
    if len(groups) > _MOST_SENTENCES:
        more = counted(len(groups) - _MOST_SENTENCES, "more combination")
        yield Finding("none", f"The table below has {more} of settings.")


def _error(setup: Setup) -> str:
    repeats = counted(setup["repeats"], "repeat")
    return f"The mean error is {setup['mean']['error_mean']:.3g}, over {repeats}."


def _trend(group: Sequence[Setup], against: str) -> str:
    values, errors = column(group, "where", against), column(group, "mean", "error_mean")
    if len(group) == 1:
        return _error(group[0])
    sentence = (
        f"The mean error goes from {errors[0]:.3g} at {against} = {values[0]:g} "
        f"to {errors[-1]:.3g} at {against} = {values[-1]:g}"
    )
    if against == "n_signals" and (errors > 0).all():
        slope = np.polyfit(np.log(values), np.log(errors), 1)[0]
        sentence += f", as N to the power {slope:.2f}"
    return f"{sentence}."
