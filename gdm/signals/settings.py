"""The [recordings] and [preprocess] tables of a study file."""
# ruff: noqa: RUF012 (pydantic copies defaults)

import math
from itertools import combinations
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    FiniteFloat,
    StrictBool,
    StrictInt,
    ValidationInfo,
    model_validator,
)

from gdm import locations
from gdm.settings import Location, Section
from gdm.signals import patterns

# Raise it when the same files and settings would give other trials.
REVISION = 2


def _pattern_beside_study_file(pattern: str, info: ValidationInfo) -> str:
    patterns.field_names(pattern)
    folder = Path((info.context or {}).get("folder", ".")).absolute()
    resolved = locations.resolve(pattern, patterns.escape(folder.as_posix()))
    return resolved if locations.is_remote(resolved) else Path(resolved).as_posix()


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _code_as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _as_rule(value: Any) -> Any:
    return value if isinstance(value, dict) else {"event": value}


def _events_as_text(rule: dict[str, list[int | str]]) -> dict[str, list[int | str]]:
    return {
        name: [str(value) for value in values] if name == "event" else values
        for name, values in rule.items()
    }


Pattern = Annotated[str, Field(min_length=1), AfterValidator(_pattern_beside_study_file)]
Positive = Annotated[FiniteFloat, Field(gt=0)]
Names = Annotated[list[Annotated[str, BeforeValidator(_code_as_text)]], BeforeValidator(_listed)]
# Field name -> the values that it may take. An integer matches with any leading zeros.
Rule = dict[str, Annotated[list[StrictInt | str], BeforeValidator(_listed)]]
ClassRule = Annotated[Rule, BeforeValidator(_as_rule), AfterValidator(_events_as_text)]
ClassRules = Annotated[list[ClassRule], BeforeValidator(_listed), Field(min_length=1)]
Rules = Annotated[list[Rule], BeforeValidator(_listed)]
Limit = Positive | dict[str, Positive]

# The high-pass filter for this frequency is already 11 minutes long.
LOWEST_EDGE = 0.005
SOURCES = ("files", "manifest", "bids", "dataset")
SIDE_FILES = ("events", "labels", "electrodes")


class Recordings(Section):
    """Where the recordings are and how to cut them into trials.

    Give one of `files`, `manifest`, `bids` and `dataset`.
    """

    files: Pattern | None = None
    """A pattern with `{subject}` and, if there are several, `{session}`. Files that differ only
    in other fields or in `*` are pooled. A `{label}` field names the class of a whole file."""
    manifest: Location | None = None
    """A CSV or TSV table with the columns file, subject and, optionally, session, label, events,
    labels and electrodes. Other columns become coordinates."""
    bids: Location | None = None
    """The root of a BIDS tree. Its fields: subject, session, task, run, acquisition, datatype."""
    dataset: str | None = None
    """A public data set: `"physionet"`, or the name of one in MOABB. It is downloaded on first
    use to MNE's data folder, which the variable `MNE_DATA` moves."""
    events: Pattern | None = None
    """Each recording's event file. The default is its own annotations and trigger channel."""
    trigger: str | None = None
    """The trigger channel, if its name or type does not give it away."""
    labels: Pattern | None = None
    """Each recording's label file, with one label for each of its `cues` or trials."""
    cues: Names = []
    """The events that a label file labels, in the order in which they occur."""
    electrodes: Pattern | None = None
    """Each recording's electrode positions, in a format that MNE reads, for interpolation."""
    classes: dict[str, ClassRules] = {}
    """Each class's annotation text or code, or a list of them. A table such as
    `{ event = "T1", run = [4, 8] }` applies to some files only. For files of trials, the default
    is one class for each label."""
    window: tuple[FiniteFloat, FiniteFloat] | None = None
    """The start and end of a trial, in seconds from its cue. Files of trials need none."""
    fixed_windows: Positive | None = None
    """In place of `window`: cut each whole recording, or each annotated span of a class, into
    trials of this many seconds."""
    include: Rules = []
    """Keep only the files that match one of these tables of fields."""
    exclude: Rules = []
    """Leave out the files that match one of these tables of fields."""
    number_sessions: StrictBool | str = False
    """Rename each subject's sessions 1, 2, ... in the order of their names. For dates that do
    not start with the year, give their format, such as `"%d.%m.%Y"`."""
    truncated: Literal["fail", "keep"] = "fail"
    """What to do with a file that is shorter than its header says."""
    channel_names: Names = []
    """Names for the signal channels, in the files' order, where the files have none of use."""
    sfreq: Positive | None = None
    """The sampling rate of arrays. The default is the file's `sfreq`, `srate`, `fs` or the like,
    or else 1, so that times count samples."""
    key: str | None = None
    """The variable that holds the signals in a .npz or .mat file."""
    labels_key: str | None = None
    """The variable that holds the labels, in the label file or else beside the signals."""
    axes: list[Literal["trial", "channel", "time"]] | None = None
    """The order of an array's axes. The default is trial, channel, time, or trial, time.
    Without trial, the array is one continuous recording."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        given = [name for name in SOURCES if getattr(self, name) is not None]
        if len(given) != 1:
            raise ValueError(f"give exactly one of {', '.join(SOURCES)}; found {len(given)}")
        for (first, rules), (second, others) in combinations(self.classes.items(), 2):
            if rules == others:
                raise ValueError(f"the classes {first} and {second} have the same events")
        if self.window and self.fixed_windows:
            raise ValueError("give window or fixed_windows, not both")
        if self.window and self.window[0] >= self.window[1]:
            raise ValueError(f"window must end after it starts; got {list(self.window)}")
        if self.axes is not None and (
            "time" not in self.axes or len(set(self.axes)) < len(self.axes)
        ):
            raise ValueError(f"axes must name time, and no axis twice; got {self.axes}")
        if self.files:
            patterns.check_unambiguous(self.files)
            self._check_side_fields(patterns.field_names(self.files))
        return self

    def _check_side_fields(self, known: list[str]) -> None:
        for side in SIDE_FILES:
            for name in patterns.field_names(getattr(self, side) or ""):
                if name not in known:
                    raise ValueError(f"{side} has the field {{{name}}}, which files does not")


class Preprocess(Section):
    """What is done to the signals before learning."""

    band: tuple[Annotated[FiniteFloat, Field(ge=0)], Annotated[float, Field(gt=0)]] | None = None
    """The pass band in Hz of MNE's default zero-phase filter. `0` or `inf` leaves a side open."""
    notch: Annotated[list[Positive], BeforeValidator(_listed)] = []
    """Frequencies in Hz to remove, such as `[50, 100]`."""
    resample: Annotated[float, Field(ge=0.01, le=100_000)] | None = None
    """The sampling rate in Hz to bring every file to."""
    whiten: bool = False
    """Whiten each session by its own channel covariance and spectrum, without its labels."""
    channels: Names = []
    """The channels to use, in order. The default is all of `channel_types`."""
    channel_types: Names = []
    """MNE's channel types to use; `"meg"` means `mag` and `grad`. The default is EEG, or else MEG,
    or else whatever signal channels there are."""
    drop_channels: Names = []
    """Channels to leave out everywhere."""
    rename: dict[str, str] = {}
    """New names for channels. Other settings use the new names."""
    bad_channels: Literal["fail", "drop", "interpolate"] = "fail"
    """What to do with a channel that is missing or marked bad in some files: stop, drop it
    everywhere, or interpolate it where it is needed."""
    montage: str | None = None
    """One of MNE's standard montages, for interpolation. The default is the file's own
    positions, or else those of the 10-05 system."""
    reference: Names = []
    """The channels whose mean is subtracted from every EEG channel, or `"average"` for the mean
    of those that the study uses."""
    reject: Limit | None = None
    """Drop a trial whose filtered peak-to-peak amplitude exceeds this on any channel, in MNE's
    units: `150e-6` is 150 µV. A table gives one limit for each channel type."""
    flat: Limit | None = None
    """Drop a trial whose peak-to-peak amplitude is below this on any channel."""
    reject_markers: Names = ["1023"]
    """Events that reject a trial. The default is GDF's code for that."""
    marker_seconds: Annotated[FiniteFloat, Field(ge=0)] = 2.0
    """How long before the cue a rejection marker still belongs to the trial."""
    gap_seconds: Annotated[FiniteFloat, Field(ge=0)] = 0.2
    """A stretch of this length in which no channel changes is missing data. 0 turns this off."""
    equalize: StrictBool | Annotated[StrictInt, Field(gt=0)] = False
    """Give every dictionary as many trials as the one with fewest, or at most this number."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.band is None:
            return self
        low, high = self.band
        if low >= high:
            raise ValueError(f"band must go from low to high; got {list(self.band)}")
        if 0 < low < LOWEST_EDGE:
            raise ValueError(f"band must start at 0, or at {LOWEST_EDGE} Hz or more; got {low:g}")
        top = low if math.isinf(high) else high
        if self.resample and top >= self.resample / 2:
            raise ValueError(
                f"band reaches {top:g} Hz, so resample must be above {2 * top:g}; "
                f"got {self.resample:g}"
            )
        return self
