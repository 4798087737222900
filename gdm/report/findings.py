"""A study's results in plain sentences. Each claim of an effect rests on an adjusted p-value."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from gdm.analysis.designs import NOUNS
from gdm.analysis.matrices import BASELINE
from gdm.analysis.permutations import SIGNIFICANCE
from gdm.analysis.trust import ACROSS_SESSIONS
from gdm.report.cluster_figures import best_ground
from gdm.report.sweeps import best_distance
from gdm.report.wording import counted, distance_name, listing, p_equals, p_value, percent

Analysis = dict[str, Any]

STABLE = 0.75
_PLURALS = {"subject": "Subjects", "session": "Sessions", "label": "Classes"}


class Finding(NamedTuple):
    """`kind` says whether something was found, was not found, or needs attention."""

    kind: Literal["found", "none", "warning"]
    headline: str
    detail: str = ""


def findings(analysis: Analysis) -> list[Finding]:
    parts = (_duplicates, _factors, _subject_clusters, _scores, _class_clusters, _weak, _outliers)
    return [finding for part in parts for finding in part(analysis)]


def groups_of(names: list[str], labels: list[int]) -> list[list[str]]:
    """Return the names in each cluster."""
    pairs = list(zip(names, labels, strict=True))
    return [[name for name, own in pairs if own == label] for label in range(max(labels) + 1)]


def _name(entry: dict[str, Any]) -> str:
    return distance_name(entry["ground"], entry["metric"])


def _grounds(analysis: Analysis) -> list[dict[str, Any]]:
    return [entry for entry in analysis["distances"] if entry["metric"] != BASELINE]


def _factors(analysis: Analysis) -> Iterator[Finding]:
    grounds = _grounds(analysis)
    for factor in dict.fromkeys(factor for entry in grounds for factor in entry["permanova"]):
        tests = {_name(one): one["permanova"][factor] for one in grounds if one["permanova"]}
        name = min(tests, key=lambda key: (tests[key]["p_adjusted"], -tests[key]["explained"]))
        test, subject = tests[name], _PLURALS.get(factor, f"The groups in “{factor}”")
        identified = _identification(analysis, factor, test["p_adjusted"] <= SIGNIFICANCE)
        p = p_equals(test["p_adjusted"])
        if test["p_adjusted"] <= SIGNIFICANCE:
            share = f"They account for {percent(test['explained'])} of the variation under {name}"
            yield Finding("found", f"{subject} differ.", f"{share} ({p}). {identified}")
        elif test["smallest_p"] > SIGNIFICANCE:
            limit = f"No result could reach a p-value below {p_value(test['smallest_p'])}."
            headline = f"The cohort is too small to test whether {subject[0].lower()}{subject[1:]}"
            yield Finding("none", f"{headline} differ.", f"{limit} {identified}")
        else:
            headline = f"{subject} were not shown to differ."
            yield Finding("none", headline, f"The best ground, {name}, has {p}. {identified}")


def _identification(analysis: Analysis, factor: str, differ: bool) -> str:
    best = best_distance(analysis["distances"], factor)
    if best is None:
        return ""
    result = best["identification"][factor]
    if factor == "session" and not differ and result["p_adjusted"] > SIGNIFICANCE:
        return ""
    sentence = (
        f"Under {_name(best)}, the nearest dictionary has the right {NOUNS[factor]} "
        f"{percent(result['accuracy'])} of the time, against {percent(result['chance'])} by chance"
    )
    if baseline := best_distance(analysis["distances"], factor, baselines=True):
        accuracy = baseline["identification"][factor]["accuracy"]
        sentence += f" and {percent(accuracy)} for the {_name(baseline)}"
    if factor == "subject" and ACROSS_SESSIONS in analysis["skipped"]:
        sentence += ". With one session each, that may be the recording and not the person"
    return f"{sentence}."


def _subject_clusters(analysis: Analysis) -> Iterator[Finding]:
    found = (analysis["subjects"] or {}).get("clusters", {})
    grounds = [name for name in found if not name.endswith(BASELINE)]
    if not grounds:
        return
    # The consensus over grounds comes first, and wins unless a ground's clusters are firmer.
    ground = max(grounds, key=lambda name: (_are_real(found[name]), _are_stable(found[name])))
    clusters = found[ground]
    groups = groups_of(analysis["subjects"]["names"], clusters["labels"])
    members = "; ".join(listing(group, 6) for group in groups)
    if sum(map(len, groups)) > 40:
        members = f"{listing((f'{len(group):,}' for group in groups), 12)} subjects"
    evidence = _cluster_evidence(clusters)
    if len(groups) == 1:
        yield Finding("none", "The subjects form a single cluster.")
    elif not _are_real(clusters):
        headline = "The subjects were not shown to form clusters."
        yield Finding("none", headline, f"Their best split, under {ground}: {members}. {evidence}")
    else:
        headline = f"The subjects fall into {len(groups)} clusters."
        if sum(len(group) > 1 for group in groups) == 1:
            apart = [group[0] for group in groups if len(group) == 1]
            headline = f"The subjects form one cluster, apart from {listing(apart)}."
        yield Finding("found", headline, f"Under {ground}: {members}. {evidence}")


def _are_real(clusters: dict[str, Any]) -> bool:
    return bool(clusters["tendency"]) and clusters["tendency"]["p_adjusted"] <= SIGNIFICANCE


def _are_stable(clusters: dict[str, Any]) -> bool:
    return (clusters["stability"] or 0) >= STABLE


def _cluster_evidence(clusters: dict[str, Any]) -> str:
    if clusters["tendency"] is None:
        return "They are too few to test."
    degree = "tighter" if _are_real(clusters) else "not clearly tighter"
    p = p_equals(clusters["tendency"]["p_adjusted"])
    sentence = f"The clusters are {degree} than one cloud would give ({p})"
    if clusters["stability"] is not None:
        verdict = "return" if _are_stable(clusters) else "change"
        sentence += f", and {verdict} when subjects are left out"
        sentence += f" (stability {clusters['stability']:.2f})"
    return f"{sentence}."


def _scores(analysis: Analysis) -> Iterator[Finding]:
    unrelated = []
    for column, score in analysis["scores"].items():
        ground = best_ground(score["tests"])
        test = score["tests"][ground]
        if test["p_adjusted"] > SIGNIFICANCE:
            unrelated.append(f"“{column}” ({p_equals(test['p_adjusted'])})")
            continue
        detail = (
            f"Those under {ground} account for {percent(test['explained'])} of its variance, "
            f"against {percent(test['chance'])} by chance ({p_equals(test['p_adjusted'])})."
        )
        yield Finding("found", f"The subjects' clusters go with “{column}”.", detail)
    if unrelated:
        yield Finding("none", "The clusters were not shown to go with", f"{listing(unrelated)}.")
    if unmatched := analysis["unmatched_scores"]:
        headline = "The table of scores names subjects that the study lacks:"
        yield Finding("warning", headline, f"{listing(unmatched)}.")


def _class_clusters(analysis: Analysis) -> Iterator[Finding]:
    # Affinity propagation groups classes even when no ground tells them apart.
    tests = {
        entry["ground"]: entry["permanova"]["label"]
        for entry in _grounds(analysis)
        if entry["metric"] == analysis["metric"] and "label" in entry["permanova"]
    }
    ground = max(tests, key=lambda name: tests[name]["explained"], default=None)
    clusters = (analysis["classes"] or {}).get("clusters", {}).get(ground)
    if ground and clusters and tests[ground]["p_adjusted"] <= SIGNIFICANCE:
        groups = groups_of(analysis["classes"]["names"], clusters["labels"])
        if len(groups) > 1 and clusters["mean_nmi"] >= STABLE:
            detail = f"Under {ground}: {'; '.join(map(listing, groups))}."
            yield Finding("found", "Most subjects group the classes alike.", detail)


def _weak(analysis: Analysis) -> Iterator[Finding]:
    entries = analysis["distances"]
    if constant := [_name(entry) for entry in entries if entry["constant"]]:
        detail = f"{listing(constant)}. These are neither tested nor clustered."
        yield Finding("warning", "Some distances give every pair the same value:", detail)
    if full := [_name(entry) for entry in entries if entry["saturated"] and not entry["constant"]]:
        detail = f"{listing(full)}. Most pairs are at the largest value; try martin or chordal."
        yield Finding("warning", "Some distances are saturated:", detail)
    noisy = [
        f"{_name(entry)} ({percent(entry['noise']['floor'] / entry['noise']['between'])})"
        for entry in _grounds(analysis)
        if is_noise(entry) and not entry["saturated"]
    ]
    if noisy:
        detail = (
            f"{listing(noisy)}. Two dictionaries learned from halves of the same trials are "
            "that far apart, as a share of the distance between different dictionaries."
        )
        yield Finding("warning", "Some distances are mostly noise:", detail)


def is_noise(entry: dict[str, Any]) -> bool:
    """Tell whether a dictionary's own halves are nearly as far apart as different dictionaries."""
    noise = entry["noise"]
    return bool(noise and noise["between"] and noise["floor"] >= 0.9 * noise["between"])


def _duplicates(analysis: Analysis) -> Iterator[Finding]:
    copies = [
        " = ".join(f"{copy['subject']}/{copy['session']}" for copy in group)
        for group in analysis["duplicates"]
    ]
    if copies:
        detail = f"{listing(copies)}. Every figure below counts each copy; exclude the wrong ones."
        yield Finding("warning", "The same recording is filed more than once:", detail)


def _outliers(analysis: Analysis) -> Iterator[Finding]:
    worst: dict[str, tuple[float, str]] = {}
    for entry in analysis["distances"]:
        for name, ratio in entry["outliers"].items():
            worst[name] = max(worst.get(name, (-np.inf, "")), (ratio, _name(entry)))
    if worst:
        names = sorted(worst, key=worst.__getitem__, reverse=True)
        ratio, distance = worst[names[0]]
        count = counted(len(names), "dictionary is", "dictionaries are")
        detail = (
            f"{listing(names, 6)}. The first is {ratio:.1f} times the usual gap under {distance}."
        )
        yield Finding("warning", f"{count} far from every other subject:", detail)
