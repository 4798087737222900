"""The analyses that do not apply to a study, each with its reason."""

from collections.abc import Iterator
from contextlib import contextmanager

from gdm.analysis.cohort import NotApplicable


class Skipped(dict[str, str]):
    """Reasons, by the name of the analysis."""

    @contextmanager
    def unless_applicable(self, analysis: str) -> Iterator[None]:
        """Run a block, or note why the cohort does not allow it."""
        try:
            yield
        except NotApplicable as reason:
            self.setdefault(analysis, str(reason))
