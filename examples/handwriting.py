"""Learn pen strokes from letters that are turned by random angles, with and without rotations.

The data is Ben H. Williams's Character Trajectories (UCI data set 175, doi:10.24432/C58G7V,
CC BY 4.0): a MATLAB file with a cell array of 3 x T letters, whose first two rows are the pen's
velocity.

    python examples/handwriting.py trajectories_train.mat --figure strokes.png
"""

import argparse
from pathlib import Path

import numpy as np
import scipy.io
from matplotlib.figure import Figure

import gdm

N_ATOMS, SPARSITY, ATOM_LENGTH = 12, 4, 50


def read_letters(path: Path) -> list[np.ndarray]:
    """Return each letter's (2, n_times) velocity, from the largest cell array in the file."""
    variables = scipy.io.loadmat(path, appendmat=False).values()
    cells = [value for value in variables if getattr(value, "dtype", None) == np.dtype(object)]
    if not cells:
        raise ValueError("it holds no cell array of letters")
    return [letter[:2] for letter in max(cells, key=np.size).ravel()]


def compare(letters: list[np.ndarray]) -> dict[str, tuple[np.ndarray, float]]:
    """Learn on every other letter. Return each learner's atoms and its error on the rest."""
    learners = {
        "M-DLA": gdm.MDLA(N_ATOMS, SPARSITY, ATOM_LENGTH, random_state=0),
        # An angle is a second real number in each term. This has as many, and more free picks.
        "M-DLA, twice the terms": gdm.MDLA(N_ATOMS, 2 * SPARSITY, ATOM_LENGTH, random_state=0),
        "nDRI-DLA": gdm.NDRIDLA(N_ATOMS, SPARSITY, ATOM_LENGTH, reflections=False, random_state=0),
    }
    return {
        name: (learner.fit(letters[::2]).atoms_, 1 - learner.score(letters[1::2]))
        for name, learner in learners.items()
    }


def draw_strokes(dictionaries: dict[str, np.ndarray], path: Path) -> None:
    """Draw the path of the pen in each atom, one row for each dictionary."""
    figure = Figure(figsize=(N_ATOMS, 1.4 * len(dictionaries)), layout="constrained")
    for row, (name, atoms) in zip(
        figure.subfigures(len(dictionaries)), dictionaries.items(), strict=True
    ):
        row.suptitle(name)
        for axes, atom in zip(row.subplots(1, len(atoms)), atoms, strict=True):
            axes.plot(*atom.cumsum(axis=1), marker="o", markevery=[0], markersize=4)
            axes.set_aspect("equal", adjustable="datalim")
            axes.set_axis_off()
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("path", type=Path, help="the .mat file of letters")
    parser.add_argument("--letters", type=int, help="use only this many letters, drawn at random")
    parser.add_argument("--figure", type=Path, help="save a picture of the strokes here")
    arguments = parser.parse_args()
    try:
        letters = read_letters(arguments.path)
    except (OSError, ValueError, scipy.io.matlab.MatReadError) as error:
        parser.error(f"cannot read {arguments.path}: {error}")

    rng = np.random.default_rng(0)
    upright = [letters[i] for i in rng.permutation(len(letters))[: arguments.letters]]
    rotations = gdm.signals.random_rotations(len(upright), 2, rng, reflections=False)
    turned = [rotation @ letter for rotation, letter in zip(rotations, upright, strict=True)]
    on_upright, on_turned = compare(upright), compare(turned)

    print(f"Energy of {len(upright) // 2} held-out letters that is left unexplained\n")
    print("| Learner | Upright letters | Turned letters |\n|---|---|---|")
    for name, (_, error) in on_turned.items():
        print(f"| {name} | {on_upright[name][1]:.1%} | {error:.1%} |")
    if arguments.figure:
        draw_strokes({name: on_turned[name][0] for name in ("M-DLA", "nDRI-DLA")}, arguments.figure)


if __name__ == "__main__":
    main()
