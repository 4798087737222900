from . import analysis as analysis
from . import frames as frames
from . import report as report
from . import signals as signals
from .errors import InputError as InputError
from .errors import RunError as RunError
from .signals.synthetic import make_signals as make_signals

__version__: str
