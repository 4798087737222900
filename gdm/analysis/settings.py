"""The `[analysis]` table of a study file."""

from typing import Literal

from pydantic import Field, PositiveFloat

from gdm.settings import Location, Section

# Part of the key of a stored analysis: raise it when the same input gives another result.
REVISION = 2

Linkage = Literal["hausdorff", "single", "complete", "average", "weighted", "ward"]


class Analysis(Section):
    """Clusters, statistics and the report."""

    enabled: bool = True
    """Cluster the dictionaries and test what their distances tell apart."""

    report: bool = True
    """Write the HTML report at the end of a run."""

    halves: int = Field(default=24, ge=0)
    """How many dictionaries are learned again on two halves of their trials, to measure the noise
    floor and the held-out error. 0 leaves both out."""

    scores: Location | None = None
    """A table with a `subject` column and numeric columns, such as BCI accuracy, which the
    subjects' clusters are tested against."""

    n_clusters: int | None = Field(default=None, ge=2)
    """The number of consensus clusters of subjects. By default, the number that agrees best with
    the classes' own clusters."""

    sigma: PositiveFloat | None = None
    """The width of the Gaussian similarity. By default the median distance; the paper has 1."""

    linkage: Linkage = "hausdorff"
    """How the hierarchical clustering measures the distance between two clusters."""

    neighbours: int = Field(default=10, ge=1)
    """Neighbours of each dictionary in the Laplacian eigenmap. The count is raised until the
    graph is connected, and capped by the number of dictionaries."""

    permutations: int = Field(default=999, ge=19, le=99_999)
    """Permutations behind each p-value. The smallest p-value is 1 / (permutations + 1)."""
