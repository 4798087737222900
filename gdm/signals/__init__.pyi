from .synthetic import make_signals as make_signals
from .synthetic import random_rotations as random_rotations
