"""Whose each dictionary is: its subject, session and class."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from gdm.errors import InputError

# Text coordinates of a dataset that are not columns of the user's manifest.
_OWN_COORDINATES = {"dictionary", "subject", "session", "label", "dropped", "fingerprint", "digest"}


class NotApplicable(InputError):
    """The cohort lacks what an analysis needs. The message says what."""


@dataclass(frozen=True)
class Factor:
    """A value for each row, as `codes` into `names`, which are in order of first appearance."""

    names: list[str]
    codes: np.ndarray

    @classmethod
    def of(cls, values: Any) -> "Factor":
        values = np.asarray(values)
        if values.dtype.kind != "i":  # Other values can differ as text and not as values.
            values = np.array(list(map(str, values.tolist())), dtype=object)
        codes, names = pd.factorize(values)
        return cls(list(map(str, names.tolist())), codes)

    def __len__(self) -> int:
        return len(self.names)


def number(first: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """Number the distinct combinations of the columns 0, 1, ... in order of first appearance.

    If there are several columns, they must hold codes: whole numbers from 0.
    """
    for column in others:
        first = first * (column.max(initial=0) + 1) + column
    return pd.factorize(first)[0]


def first_rows(codes: np.ndarray) -> np.ndarray:
    """Return the first row of each code, for codes in order of first appearance."""
    highest = np.maximum.accumulate(codes)
    return np.searchsorted(highest, np.arange(codes.max(initial=-1) + 1))


def group_sizes(*columns: np.ndarray) -> np.ndarray:
    """Return, for each row, how many rows agree with it in all the columns."""
    codes = number(*columns)
    return np.bincount(codes)[codes]


def members(codes: np.ndarray) -> list[np.ndarray]:
    """Return the rows of each code that occurs."""
    order = np.argsort(codes, kind="stable")
    ends = [*(np.flatnonzero(np.diff(codes[order])) + 1).tolist(), len(order)]
    return [order[start:end] for start, end in pairwise([0, *ends])]


def determines(codes: np.ndarray, other: np.ndarray) -> bool:
    """Tell whether rows with equal `codes` always have equal `other`."""
    return bool((other == other[first_rows(codes)][codes]).all())


class Cohort:
    """The subject, session and class of each row of a distance matrix.

    `table` is a dataset, a data frame or a dict of columns. Without a `subject` column each row is
    a subject; without `session` or `label` there is one of each. One subject's session is called a
    recording. Sessions whose names subjects do not share, such as dates, are matched by order.
    """

    def __init__(self, table: Mapping | Any, size: int) -> None:
        self.table, self.size = table, size
        self.subject = self.column("subject" if "subject" in table else np.arange(size))
        single = Factor([""], np.zeros(size, np.intp))
        self.label = self.column("label") if "label" in table else single
        self.named_session = self.column("session") if "session" in table else single
        self.recording = number(self.subject.codes, self.named_session.codes)
        self.n_recordings = int(self.recording.max()) + 1

    @classmethod
    def of(cls, distances: Any, table: Any = None) -> "Cohort":
        """Describe the rows by `table`, or else by their own coordinates."""
        if isinstance(distances, xr.Dataset):
            return cls(distances if table is None else table, distances.sizes["dictionary"])
        if table is None:
            table = distances.coords if isinstance(distances, xr.DataArray) else {}
        return cls(table, np.shape(distances)[-1])

    def column(self, column: Any) -> Factor:
        """Return a column of the table by its name, or the given values as a column."""
        if isinstance(column, str):
            if column not in self.table:
                raise InputError(f"The cohort has no column {column!r}, only {list(self.table)}.")
            column = self.table[column]
        if np.shape(column) != (self.size,):
            raise InputError(
                f"Expected one value for each of {self.size} rows: {np.shape(column)}."
            )
        return Factor.of(column)

    @property
    def has_repeats(self) -> bool:
        """Whether two subjects or more have a second session."""
        counts = np.bincount(self.subject.codes[first_rows(self.recording)])
        return bool(np.count_nonzero(counts > 1) > 1)

    @cached_property
    def sessions_by_order(self) -> bool:
        if self.n_recordings == len(self.subject):
            return True
        return len(self.subject) > 1 and 2 * len(self.named_session) > self.n_recordings

    @cached_property
    def session(self) -> Factor:
        """Sessions as they are matched between subjects."""
        if not self.sessions_by_order:
            return self.named_session
        if self.n_recordings == len(self.subject):
            return Factor(["1"], np.zeros(self.size, np.intp))
        rows = first_rows(self.recording)
        names = np.array(self.named_session.names)[self.named_session.codes[rows]]
        subject = self.subject.codes[rows]
        counts = np.bincount(subject)
        places = np.argsort(np.lexsort([names, subject])) - (counts.cumsum() - counts)[subject]
        return Factor.of(places[self.recording] + 1)


def manifest_columns(dataset: xr.Dataset) -> list[str]:
    """List the text coordinates that the user's manifest added."""
    return [
        str(name)
        for name, values in dataset.coords.items()
        if values.dims == ("dictionary",)
        and values.dtype.kind in "OUT"
        and name not in _OWN_COORDINATES
    ]
