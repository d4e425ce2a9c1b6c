"""Embed a swiss roll and digits with Isomap, save the picture, and time scikit-learn beside it."""

import time

from matplotlib.figure import Figure
from sklearn import manifold
from sklearn.datasets import load_digits, make_swiss_roll

import lowdim

PICTURE = "demo.png"


def timed(model, X):
    time.sleep(0.2)  # Lets the other library's threads go idle.
    start = time.perf_counter()
    return model.fit_transform(X), time.perf_counter() - start


panels = {
    "Swiss roll": (*make_swiss_roll(4000, noise=0.05, random_state=0), "viridis", "position along the roll"),
    "Digits": (*load_digits(return_X_y=True), "tab10", "digit"),
}
figure = Figure(figsize=(11, 4.5), layout="constrained")
print(f"{'Isomap, 10 neighbours':<26}{'lowdim':>10}{'scikit-learn':>15}{'speed-up':>11}")
for axes, (name, (X, colours, palette, meaning)) in zip(figure.subplots(1, 2), panels.items(), strict=True):
    embedding, ours = timed(lowdim.Isomap(n_neighbors=10), X)
    _, theirs = timed(manifold.Isomap(n_neighbors=10, n_jobs=-1), X)
    title = f"{name}, {len(X):,} x {X.shape[1]}"
    print(f"{title:<26}{ours:>8.3f} s{theirs:>13.3f} s{theirs / ours:>10.0f}x")
    limits = (-0.5, 9.5) if palette == "tab10" else None
    figure.colorbar(axes.scatter(*embedding.T, c=colours, cmap=palette, clim=limits, s=6), label=meaning)
    axes.set_title(f"{title}: {ours:.2f} s (scikit-learn {theirs:.2f} s)")
figure.savefig(PICTURE, dpi=110)
print(f"Saved {PICTURE}")
