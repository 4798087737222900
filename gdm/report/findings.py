"""A study's results in plain sentences. Each claim of an effect rests on an adjusted p-value."""

from collections.abc import Iterator
from typing import Any

from gdm.analysis.designs import NOUNS
from gdm.analysis.matrices import BASELINE
from gdm.analysis.permutations import SIGNIFICANCE
from gdm.analysis.trust import ACROSS_SESSIONS
from gdm.report import cautions
from gdm.report.cluster_figures import best_ground
from gdm.report.entries import Analysis, best_distance, entry_name, ground_entries
from gdm.report.wording import Finding, listing, p_equals, p_value, percent

STABLE = 0.75
_PLURALS = {"subject": "Subjects", "session": "Sessions", "label": "Classes"}


def findings(analysis: Analysis) -> list[Finding]:
    parts = (cautions.duplicates, _factors, _subject_clusters, _scores, _class_clusters)
    last = (cautions.blind_grounds, cautions.weak_distances, cautions.outliers)
    return [finding for part in (*parts, *last) for finding in part(analysis)]


def groups_of(names: list[str], labels: list[int]) -> list[list[str]]:
    """Return the names in each cluster."""
    pairs = list(zip(names, labels, strict=True))
    return [[name for name, own in pairs if own == label] for label in range(max(labels) + 1)]


def _factors(analysis: Analysis) -> Iterator[Finding]:
    grounds = ground_entries(analysis)
    for factor in dict.fromkeys(factor for entry in grounds for factor in entry["permanova"]):
        tests = {entry_name(one): one["permanova"][factor] for one in grounds if one["permanova"]}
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
            best = f"The best ground, {name}, has {_both_p(test)}"
            if test["p"] <= test["smallest_p"]:
                best += ", which is the least that so few can give"
            yield Finding("none", headline, f"{best}. {identified}")


def _both_p(test: dict[str, Any]) -> str:
    """Show the unadjusted p-value too where it alone would pass."""
    alone = f", or {p_value(test['p'])} without allowing for the other tests"
    return p_equals(test["p_adjusted"]) + alone * (test["p"] <= SIGNIFICANCE)


def _identification(analysis: Analysis, factor: str, differ: bool) -> str:
    best = best_distance(analysis, factor)
    if best is None:
        return ""
    result = best["identification"][factor]
    if factor == "session" and not differ and result["p_adjusted"] > SIGNIFICANCE:
        return ""
    sentence = (
        f"Under {entry_name(best)}, the nearest dictionary has the right {NOUNS[factor]} "
        f"{percent(result['accuracy'])} of the time, against {percent(result['chance'])} by chance"
    )
    if baseline := best_distance(analysis, factor, baselines=True):
        accuracy = baseline["identification"][factor]["accuracy"]
        sentence += f" and {percent(accuracy)} for the {entry_name(baseline)}"
    if factor == "subject" and ACROSS_SESSIONS in analysis["skipped"]:
        sentence += ". With one session each, that may be the recording and not the person"
    return f"{sentence}."


def _subject_clusters(analysis: Analysis) -> Iterator[Finding]:
    found = (analysis["subjects"] or {}).get("clusters", {})
    grounds = [name for name in found if not name.endswith(BASELINE)]
    if not grounds:
        return
    # The consensus over grounds comes first, and wins unless a ground's clusters are firmer.
    real = [name for name in grounds if _are_real(found[name])]
    ground = max(real, key=lambda name: _are_stable(found[name]), default=grounds[0])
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
    if _are_real(clusters) and clusters["stability"] is not None:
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
            unrelated.append(f"“{column}” ({_both_p(test)})")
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
    # Affinity propagation groups classes even when the ground cannot tell them apart.
    found = (analysis["classes"] or {}).get("clusters", {})
    able = [
        entry["ground"]
        for entry in ground_entries(analysis)
        if entry["metric"] == analysis["metric"]
        and entry["ground"] in found
        and entry["permanova"].get("label", {}).get("p_adjusted", 1) <= SIGNIFICANCE
    ]
    ground = max(able, key=lambda name: found[name]["mean_nmi"], default=None)
    if ground and found[ground]["mean_nmi"] >= STABLE:
        groups = groups_of(analysis["classes"]["names"], found[ground]["labels"])
        detail = f"Under {ground}: {'; '.join(map(listing, groups))}."
        yield Finding("found", "Most subjects group the classes alike.", detail)
