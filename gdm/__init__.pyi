from . import analysis as analysis
from . import frames as frames
from . import report as report
from . import signals as signals
from .errors import InputError as InputError
from .errors import RunError as RunError

__version__: str
