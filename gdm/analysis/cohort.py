"""Whose each dictionary is: its subject, session and class."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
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
        texts = np.array([str(value) for value in np.asarray(values).tolist()], dtype=object)
        codes = number(texts)
        return cls(texts[first_rows(codes)].tolist(), codes)

    def __len__(self) -> int:
        return len(self.names)


def number(*columns: np.ndarray) -> np.ndarray:
    """Number the distinct combinations of the columns 0, 1, ... in order of first appearance."""
    seen: dict[tuple, int] = {}
    rows = zip(*(column.tolist() for column in columns), strict=True)
    return np.array([seen.setdefault(row, len(seen)) for row in rows], dtype=np.intp)


def first_rows(codes: np.ndarray) -> np.ndarray:
    """Return the first row of each code."""
    return np.unique(codes, return_index=True)[1]


def members(codes: np.ndarray) -> list[np.ndarray]:
    """Return the rows of each code that occurs."""
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)


def determines(codes: np.ndarray, other: np.ndarray) -> bool:
    """Tell whether rows with equal `codes` always have equal `other`."""
    return bool(number(codes, other).max() == number(codes).max())


class Cohort:
    """The subject, session and class of each row of a distance matrix.

    `table` is a dataset, a data frame or a dict of columns. Without a `subject` column each row is
    a subject; without `session` or `label` there is one of each. One subject's session is called a
    recording. Sessions whose names subjects do not share, such as dates, are matched by order.
    """

    def __init__(self, table: Mapping | Any, size: int) -> None:
        self.table, self.size = table, size
        self.subject = self.column("subject" if "subject" in table else np.arange(size))
        self.label = self.column("label" if "label" in table else [""] * size)
        self.named_session = self.column("session" if "session" in table else [""] * size)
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
        names = np.array(self.named_session.names)[self.named_session.codes]
        order = np.empty(self.size, dtype=int)
        for rows in members(self.subject.codes):
            order[rows] = np.unique(names[rows], return_inverse=True)[1] + 1
        return Factor.of(order)


def manifest_columns(dataset: xr.Dataset) -> list[str]:
    """List the text coordinates that the user's manifest added."""
    return [
        str(name)
        for name, values in dataset.coords.items()
        if values.dims == ("dictionary",)
        and values.dtype.kind in "OUT"
        and name not in _OWN_COORDINATES
    ]
