from . import analysis as analysis
from . import frames as frames
from . import report as report
from . import signals as signals
from .coding.code import Code as Code
from .coding.encode import sparse_decode as sparse_decode
from .coding.encode import sparse_encode as sparse_encode
from .errors import InputError as InputError
from .errors import RunError as RunError
from .learning.mdla import MDLA as MDLA
from .learning.ndri import NDRIDLA as NDRIDLA
from .metrics.angles import principal_angles as principal_angles
from .metrics.distances import atom_distances as atom_distances
from .metrics.distances import distance as distance
from .metrics.distances import pairwise_distances as pairwise_distances
from .metrics.matching import match as match
from .metrics.recovery import detection_rate as detection_rate
from .metrics.recovery import precision_recall as precision_recall
from .metrics.recovery import recovery_scores as recovery_scores
from .signals.synthetic import make_signals as make_signals

__version__: str
