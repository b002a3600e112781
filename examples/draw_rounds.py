"""Draws the README's picture: python examples/draw_rounds.py docs/images/rounds.png"""

import io
import sys

import matplotlib.pyplot as plt
from PIL import Image
from sklearn.datasets import make_moons

import upweight as uw

ROUNDS = (1, 3, 12, 100)

X, y = make_moons(240, noise=0.2, random_state=3)
model = uw.AdaBoostClassifier(n_estimators=max(ROUNDS), random_state=0).fit(X, y)

figure, axes = plt.subplots(1, len(ROUNDS), figsize=(12, 3.2), dpi=150, layout="constrained")
for ax, number in zip(axes, ROUNDS, strict=True):
    uw.plot.decision_boundary(model, X, y, round=number, ax=ax)
    wrong = model.history_["train_error"][number - 1]
    ax.set_title(f"{wrong:.1%} wrong", loc="right", fontsize=11, color="#616e7c")
    ax.get_legend().remove()
    ax.set_axis_off()
figure.savefig(drawn := io.BytesIO(), format="png")
small = Image.open(drawn).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1)
small.save(sys.argv[1] if len(sys.argv) > 1 else "rounds.png", optimize=True)
