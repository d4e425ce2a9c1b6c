"""Draw a swiss roll as each manifold method sees it, with the time that each takes."""

import time

from matplotlib.figure import Figure
from sklearn.datasets import make_swiss_roll

import lowdim

PICTURE = "manifolds.png"
K = 12
METHODS = {
    "Isomap": lowdim.Isomap(n_neighbors=K),
    "Isomap, 50 landmarks": lowdim.Isomap(n_neighbors=K, n_landmarks=50),
    "LLE": lowdim.LocallyLinearEmbedding(n_neighbors=K),
    "Modified LLE": lowdim.LocallyLinearEmbedding(n_neighbors=K, method="modified"),
    "Hessian LLE": lowdim.LocallyLinearEmbedding(n_neighbors=K, method="hessian"),
    "LTSA": lowdim.LocallyLinearEmbedding(n_neighbors=K, method="ltsa"),
    "Laplacian eigenmaps": lowdim.SpectralEmbedding(n_neighbors=K),
    "LPP": lowdim.LocalityPreservingProjection(n_neighbors=K),
    "Classical MDS": lowdim.ClassicalMDS(),
    "MDS": lowdim.MDS(),
}

X, position = make_swiss_roll(3000, random_state=0)
figure = Figure(figsize=(15, 6), layout="constrained")
for axes, (name, model) in zip(figure.subplots(2, 5).flat, METHODS.items(), strict=True):
    model.fit(X[:1000])  # The first call loads the hot loops, which is not the method's time.
    start = time.perf_counter()
    embedding = model.fit_transform(X)
    title = f"{name}: {1000 * (time.perf_counter() - start):.1f} ms"
    axes.scatter(*embedding.T, c=position, s=3)
    axes.set(title=title, xticks=[], yticks=[])
    print(title)
figure.savefig(PICTURE, dpi=90)
print(f"Saved {PICTURE}")
