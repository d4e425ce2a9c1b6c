"""Recognise faces with two-dimensional PCA and with descriptors, and draw what a few components keep.

    python examples/faces.py orl_faces.npz faces.png

The archive holds the ORL faces (Olivetti Research Laboratory; Samaria and Harter): images `X`, people `y`,
and `shot`, which numbers each person's images from 1 to 10.
"""

import argparse

import matplotlib.pyplot as plt
import numpy as np
from sklearn.pipeline import make_pipeline

from lowdim import HOG, LBP, Gabor, KNeighborsClassifier, TwoDLDA, TwoDLMMDA, TwoDPCA


def accuracy(features, metric, X, y, train):
    model = make_pipeline(features, KNeighborsClassifier(1, metric=metric))
    return model.fit(X[train], y[train]).score(X[~train], y[~train])


def print_scores(X, y, shot):
    print("TwoDPCA, with the best of 1 to 10 components on the test images:")
    for shots in range(1, 6):
        scores = [
            accuracy(TwoDPCA(k, flatten=False), "column_sum", X, y, shot <= shots) for k in range(1, 11)
        ]
        print(f"  training on {shots} of 10 shots: {max(scores):.1%} with {np.argmax(scores) + 1}")
    print("Untuned settings, training on 5 shots:")
    for features in [TwoDPCA((8, 8)), TwoDLDA((8, 8)), TwoDLMMDA((8, 8)), HOG(), LBP(), Gabor()]:
        print(f"  {accuracy(features, 'manhattan', X, y, shot <= 5):.1%} {features}")


def draw_reconstructions(X, faces, path):
    models = [TwoDPCA(sides).fit(X) for sides in (2, 5, 10, 20, (10, 10), (20, 20))]
    columns = {str(model.n_components): model.inverse_transform(model.transform(faces)) for model in models}
    figure, axes = plt.subplots(len(faces), len(models) + 1, figsize=(9, 5), layout="constrained")
    for column, (title, images) in zip(axes.T, (columns | {"original": faces}).items(), strict=True):
        column[0].set_title(title)
        for ax, image in zip(column, images, strict=True):
            ax.imshow(image, cmap="gray", vmin=0, vmax=255)
            ax.set_axis_off()
    figure.suptitle("TwoDPCA reconstructions by n_components")
    figure.savefig(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("archive")
    parser.add_argument("picture", nargs="?")
    arguments = parser.parse_args()
    with np.load(arguments.archive) as data:
        X, y, shot = data["X"], data["y"], data["shot"]
    print_scores(X, y, shot)
    if arguments.picture:
        draw_reconstructions(X, X[::150], arguments.picture)
