"""Boosting lowers bias, bagging lowers variance, and the hybrids do both.

python examples/bias_variance.py [PICTURE]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import upweight as uw


def regressors():
    tree = DecisionTreeRegressor(max_depth=4)
    return {
        "one tree": tree,
        "bagging": uw.BaggingRegressor(tree, n_estimators=50),
        "boosting, rate 1": uw.GradientBoostingRegressor(max_depth=4, learning_rate=1.0, n_estimators=50),
        "iterated bagging": uw.IteratedBaggingRegressor(tree, n_estimators=50),
    }


def classifiers():
    tree = DecisionTreeClassifier(max_depth=3)
    return {
        "one tree": tree,
        "bagging": uw.BaggingClassifier(tree, n_estimators=100),
        "AdaBoost": uw.AdaBoostClassifier(tree, n_estimators=100),
        "MultiBoosting": uw.MultiBoostClassifier(tree, n_estimators=100),
    }


def measure(title, models, X, y):
    print(f"\n{title:<32}{'error':>8}{'bias':>8}{'variance':>10}")
    results = {}
    for name, model in models.items():
        results[name] = found = uw.bias_variance(model, X, y, train_size=300, n_resamples=30)
        print(f"{name:<32}{found.error:8.3f}{found.bias:8.3f}{found.variance:10.3f}")
    return results


def draw(ax, title, results):
    for shift, part, colour in (-0.2, "bias", "#2b6cb0"), (0.2, "variance", "#e8772e"):
        places = [place + shift for place in range(len(results))]
        bars = ax.barh(
            places, [getattr(found, part) for found in results.values()], 0.38, color=colour, label=part
        )
        ax.bar_label(bars, fmt="%.3f", padding=3)
    ax.set_yticks(range(len(results)), results)
    ax.set_title(title, loc="left")
    ax.margins(x=0.15)
    ax.locator_params(axis="x", nbins=5)
    ax.invert_yaxis()
    ax.spines[["top", "right"]].set_visible(False)


if __name__ == "__main__":
    X, y = make_friedman1(3000, noise=1, random_state=0)
    problems = {
        "Friedman 1, squared error": (regressors(), X, y),
        "Split at its median, 0-1 loss": (classifiers(), X, y > np.median(y)),
    }
    figure, axes = plt.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
    for ax, (title, problem) in zip(axes, problems.items(), strict=True):
        draw(ax, title, measure(title, *problem))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "bias_variance.png", dpi=110)
