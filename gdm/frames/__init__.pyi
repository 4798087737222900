from .correlation import coherence as coherence
from .correlation import welch_bound as welch_bound
