"""The learners that a study may name. Importing this loads none of them."""

import pkgutil
from dataclasses import dataclass


@dataclass(frozen=True)
class Entry:
    target: str
    """The learner's class, as "module:Name"."""
    revision: int = 1
    """Raised whenever the learner's results change, so that stored dictionaries are redone."""

    def load(self) -> type:
        return pkgutil.resolve_name(self.target)


LEARNERS: dict[str, Entry] = {
    "mdla": Entry("gdm.learning.mdla:MDLA"),
    "ndri": Entry("gdm.learning.ndri:NDRIDLA"),
    "itkm": Entry("gdm.learning.itkm:ITKM"),
    "itkrm": Entry("gdm.learning.itkrm:ITKrM"),
    "ksvd": Entry("gdm.learning.ksvd:KSVD"),
    "mod": Entry("gdm.learning.mod:MOD"),
    "online": Entry("gdm.learning.online:OnlineDL"),
    "l1": Entry("gdm.learning.l1:L1DL"),
    "erspud": Entry("gdm.learning.erspud:ERSpUD"),
    "incoherent": Entry("gdm.learning.incoherent:IncoherentDL"),
    "multicomponent": Entry("gdm.learning.multicomponent:MulticomponentDL"),
}
