"""The channels that a study uses, given those that each of its files has."""

from collections import Counter, defaultdict
from typing import Any

from gdm.errors import InputError
from gdm.messages import listing
from gdm.sensors import SIGNAL_TYPES
from gdm.signals.channels import key
from gdm.signals.settings import Preprocess


def choose_channels(
    files: dict[str, dict], preprocess: Preprocess, notes: list[str]
) -> dict[str, str]:
    """Return each channel's type, in order, and add to `notes` which were left out and why."""
    # The commonest order wins, so that one more file does not change the others' results.
    orders = Counter(tuple(map(tuple, header["channels"])) for header in files.values())
    known: dict[str, tuple[str, str]] = {}
    for order, _ in orders.most_common():
        for name, kind in order:
            known.setdefault(key(name), (name, kind))
    left_out = {name: why for header in files.values() for name, why in header["skipped"].items()}
    chosen = _asked_for(known, preprocess, left_out)
    lacking = _lacking(files, chosen)
    useless = [name for name, where in lacking.items() if len(where) == len(files)]
    if preprocess.bad_channels != "interpolate":
        for name in lacking:
            del chosen[name]
            left_out[name] = "marked bad" if name in useless else "bad or missing in some files"
    elif lacking:
        notes.append(f"Channels interpolated where they are bad or missing: {listing(lacking)}.")
    disputed = {name: where for name, where in lacking.items() if name not in useless}
    if preprocess.bad_channels == "fail" and disputed:
        lines = [f"\n  {name}: {listing(where, 3)}" for name, where in disputed.items()]
        raise InputError(
            f"{len(lines)} channels are missing or marked bad in some files. Set "
            f'preprocess.bad_channels to "drop" or "interpolate".{"".join(lines[:12])}'
        )
    if not chosen:
        raise InputError(f"no channel is left to use. {' '.join(_describe(left_out))}")
    notes += _describe(left_out)
    return chosen


def _asked_for(
    known: dict[str, tuple[str, str]], preprocess: Preprocess, left_out: dict[str, str]
) -> dict[str, str]:
    for setting in ("channels", "drop_channels"):
        for name in getattr(preprocess, setting):
            if key(name) not in known and name not in left_out:
                names = listing((name for name, _ in known.values()), 30)
                raise InputError(f"preprocess.{setting}: no file has '{name}'; there are {names}")
    types = _types({kind for _, kind in known.values()}, preprocess)
    named = [key(name) for name in preprocess.channels if key(name) in known]
    picked = named if preprocess.channels else [k for k in known if known[k][1] in types]
    dropped = set(map(key, preprocess.drop_channels))
    chosen = dict(known[k] for k in picked if k not in dropped)
    for k, (name, kind) in known.items():
        if name not in chosen:
            left_out[name] = "by the study" if named or k in dropped else f"of type {kind}"
    return chosen


def _types(present: set[str], preprocess: Preprocess) -> Any:
    if asked := {kind.lower() for kind in preprocess.channel_types}:
        if absent := sorted(asked - present - {"meg"}):
            raise InputError(
                f"preprocess.channel_types: no file has {absent[0]} channels; "
                f"there are {listing(sorted(present))}"
            )
        return asked | ({"mag", "grad"} if "meg" in asked else set())
    return next((types for types in SIGNAL_TYPES if present & set(types)), present - {"stim"})


def _lacking(files: dict[str, dict], chosen: dict[str, str]) -> dict[str, list[str]]:
    """Return the files in which each channel is missing or bad."""
    keys, lacking = {name: key(name) for name in chosen}, defaultdict(list)
    for location, header in files.items():
        good = {key(name) for name, _ in header["channels"] if name not in header["bads"]}
        for name in chosen:
            if keys[name] not in good:
                lacking[name].append(location)
    return lacking


def _describe(left_out: dict[str, str]) -> list[str]:
    by_reason = defaultdict(list)
    for name, reason in left_out.items():
        by_reason[reason].append(name)
    return [
        f"{len(names)} channel{'s' * (len(names) > 1)} left out ({reason}): {listing(names, 40)}."
        for reason, names in by_reason.items()
    ]
