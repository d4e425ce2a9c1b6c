"""Recognise people by their walk, from gait energy images.

    python examples/gait.py usf_gait.npz gait.png

The archive holds the USF/NIST Gait Challenge (Sarkar, Phillips et al.) as the tensors of Lu, Plataniotis and
Venetsanopoulos (MPCA, 2008): half cycles `X_<set>` (n, 32, 22, 10) and people `y_<set>`, for the gallery
`Gal` and the probes `PrbA` to `PrbG`.
"""

import argparse
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
from sklearn.preprocessing import FunctionTransformer

import lowdim

SHAPE, PROBES = (32, 22), "ABCDEFG"


def energy_images(data, name):
    """One for each half cycle, with its person. In the archive the person is 0 and the frames come last."""
    known = data[f"y_{name}"] > 0  # Label 0 is nobody in the gallery.
    half_cycles = np.moveaxis(data[f"X_{name}"][known], 3, 1) == 0
    images = [lowdim.gait_energy_image(frames, SHAPE) for frames in half_cycles]
    return np.reshape(images, (len(images), -1)), data[f"y_{name}"][known]


def whole_sequences(X, y):
    """Half cycles are equally long, so their mean is the energy image of the whole walk."""
    people = np.unique(y)
    return np.array([X[y == person].mean(axis=0) for person in people]), people


def candidates():
    """For each method, pairs of a transformer and a metric, roughly the smallest first."""
    sides = [*product([4, 8, 16, 24], [4, 8, 12, 16]), 2, 4, 8, 12, 16]

    def two_dimensional(method, **params):
        models = [method(k, image_shape=SHAPE, flatten=False, **params) for k in sides]
        return list(product(models, ["euclidean", "column_sum"]))

    shrunk = [
        lowdim.LinearDiscriminantAnalysis(solver="eigen", shrinkage=shrinkage, n_components=k)
        for k, shrinkage in product([20, 40, 70], [0.9, 0.5, 0.1, 0.01])
    ]
    return {
        "Energy images": [(FunctionTransformer(), "euclidean")],
        "PCA": [(lowdim.PCA(k), "euclidean") for k in (10, 20, 40, 80, 160, 320)],
        "LDA": [(model, "euclidean") for model in shrunk],
        "2DPCA": two_dimensional(lowdim.TwoDPCA),
        "2DLDA": two_dimensional(lowdim.TwoDLDA),
        "2DLMMDA": [pair for alpha in (1, 4, 16) for pair in two_dimensional(lowdim.TwoDLMMDA, alpha=alpha)],
    }


def rates(candidate, gallery, probes):
    """Learn from the gallery's half cycles; give each probe set's rank-1 and rank-5 rates among its walks."""
    model, metric = candidate
    model.fit(*gallery)

    def features(X):
        return model.transform(X) if metric == "column_sum" else model.transform(X).reshape(len(X), -1)

    walks, people = whole_sequences(*gallery)
    nearest = lowdim.NearestNeighbors(n_neighbors=5, metric=metric).fit(features(walks))
    hits = [people[nearest.kneighbors(features(X), return_distance=False)] == y[:, None] for X, y in probes]
    return np.array([(found[:, 0].mean(), found.any(axis=1).mean()) for found in hits])


def choose(options, X, y):
    """By the gallery alone: learn each half of every walk, and rank the other's single half cycles."""
    early = np.array([np.mean(np.flatnonzero(y == person) < i) < 0.5 for i, person in enumerate(y)])
    folds = [((X[part], y[part]), [(X[~part], y[~part])]) for part in (early, ~early)]
    return max(options, key=lambda candidate: sum(rates(candidate, *fold)[0, 0] for fold in folds))


def describe(model, metric):
    settings = {name: model.get_params().get(name) for name in ("n_components", "shrinkage", "alpha")}
    return ", ".join([*(f"{name}={value}" for name, value in settings.items() if value), metric])


def print_table(gallery, probes):
    print(
        "| Method |",
        *(f"{name} ({len(y)}) |" for name, (_, y) in zip(PROBES, probes, strict=True)),
        "Mean | Settings |",
    )
    print("|---" * (len(PROBES) + 3) + "|")
    for name, options in candidates().items():
        best = choose(options, *gallery)
        percent = 100 * rates(best, gallery, probes)
        cells = [f"{first:.0f} / {fifth:.0f} |" for first, fifth in percent]
        print(f"| {name} |", *cells, "{:.1f} / {:.1f} |".format(*percent.mean(axis=0)), describe(*best), "|")


def draw_walks(gallery, probes, path):
    sets = dict(zip(["Gallery", *PROBES], [whole_sequences(*gallery), *probes], strict=True))
    people = sorted(set.intersection(*(set(y) for _, y in sets.values())))[:3]
    figure, axes = plt.subplots(len(people), len(sets), figsize=(9, 5), layout="constrained")
    for column, (name, (X, y)) in zip(axes.T, sets.items(), strict=True):
        column[0].set_title(name)
        for ax, person in zip(column, people, strict=True):
            ax.imshow(X[y == person].reshape(SHAPE), cmap="gray", vmin=0, vmax=1)
            ax.set_axis_off()
    figure.suptitle("Gait energy images, one person in each row")
    figure.savefig(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("archive")
    parser.add_argument("picture", nargs="?")
    arguments = parser.parse_args()
    with np.load(arguments.archive) as data:
        gallery = energy_images(data, "Gal")
        probes = [whole_sequences(*energy_images(data, f"Prb{name}")) for name in PROBES]
    print_table(gallery, probes)
    if arguments.picture:
        draw_walks(gallery, probes, arguments.picture)
