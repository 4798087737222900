from .arrays import read_array as read_array
from .export import atoms_to_evokeds as atoms_to_evokeds
from .export import dictionary_to_evokeds as dictionary_to_evokeds
from .export import save_mat as save_mat
from .synthetic import make_signals as make_signals
from .synthetic import random_rotations as random_rotations
