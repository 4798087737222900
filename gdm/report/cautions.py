"""What a reader must know before relying on a study's findings, in plain sentences."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gdm.analysis.designs import NOUNS
from gdm.analysis.permutations import SIGNIFICANCE
from gdm.report.entries import Analysis, entry_name, ground_entries
from gdm.report.wording import Finding, counted, listing, percent


def blind_grounds(analysis: Analysis) -> Iterator[Finding]:
    """Name the grounds that miss what another distance identifies."""
    clauses = []
    for factor, noun in NOUNS.items():
        entries = [one for one in analysis["distances"] if factor in one["identification"]]
        if any(one["identification"][factor]["p_adjusted"] <= SIGNIFICANCE for one in entries):
            able = [
                one["ground"]
                for one in entries
                if one["identification"][factor]["p"] <= SIGNIFICANCE
            ]
            blind = [one["ground"] for one in ground_entries(analysis) if one["ground"] not in able]
            if blind:
                clauses.append(f"{listing(dict.fromkeys(blind))} for the {noun}")
    if clauses:
        detail = f"{'; '.join(clauses)}."
        yield Finding("warning", "Some grounds identify no better than chance:", detail)


def weak_distances(analysis: Analysis) -> Iterator[Finding]:
    entries = analysis["distances"]
    if constant := [entry_name(entry) for entry in entries if entry["constant"]]:
        detail = f"{listing(constant)}. These are neither tested nor clustered."
        yield Finding("warning", "Some distances give every pair the same value:", detail)
    if full := [
        entry_name(entry) for entry in entries if entry["saturated"] and not entry["constant"]
    ]:
        detail = f"{listing(full)}. Most pairs are at the largest value; try martin or chordal."
        yield Finding("warning", "Some distances are saturated:", detail)
    noisy = [
        f"{entry_name(entry)} ({percent(entry['noise']['floor'] / entry['noise']['between'])})"
        for entry in ground_entries(analysis)
        if is_noise(entry) and not entry["saturated"]
    ]
    if noisy:
        detail = (
            f"{listing(noisy)}. Two dictionaries learned from halves of the same trials are "
            "that far apart, as a share of the distance between different dictionaries."
        )
        yield Finding("warning", "Some distances are mostly noise:", detail)


def is_noise(entry: dict[str, Any]) -> bool:
    """Tell whether halves of the trials are nearly as far apart as any two, and disagree."""
    noise = entry["noise"]
    if not noise or not noise["between"]:
        return False
    return noise["floor"] >= 0.9 * noise["between"] and (noise["agreement"] or 0) < 0.5


def duplicates(analysis: Analysis) -> Iterator[Finding]:
    copies = [
        " = ".join(f"{copy['subject']}/{copy['session']}" for copy in group)
        for group in analysis["duplicates"]
    ]
    if copies:
        detail = f"{listing(copies)}. Every figure below counts each copy; exclude the wrong ones."
        yield Finding("warning", "The same recording is filed more than once:", detail)


def outliers(analysis: Analysis) -> Iterator[Finding]:
    worst: dict[str, tuple[float, str]] = {}
    for entry in analysis["distances"]:
        for name, ratio in entry["outliers"].items():
            worst[name] = max(worst.get(name, (-np.inf, "")), (ratio, entry_name(entry)))
    if worst:
        names = sorted(worst, key=worst.__getitem__, reverse=True)
        ratio, distance = worst[names[0]]
        count = counted(len(names), "dictionary is", "dictionaries are")
        detail = (
            f"{listing(names, 6)}. The first is {ratio:.1f} times the usual gap under {distance}."
        )
        yield Finding("warning", f"{count} far from every other subject:", detail)
