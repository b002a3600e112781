"""What an Ensemble predicts, one row and one node at a time."""

import numpy as np
from scipy.special import expit, softmax


def leaf_of(tree, row):
    node = tree.nodes[0]
    while node["feature"] >= 0:
        value = row[node["feature"]]
        if np.isnan(value):
            left = node["missing_left"]
        elif node["set_at"] >= 0:
            left = np.unpackbits(tree.sets[node["set_at"] :], bitorder="little")[int(value)]
        else:
            left = value <= node["threshold"]
        node = tree.nodes[node["child"] + (not left)]
    return node["child"]


def member_outputs(ensemble, X):
    """(members, rows, outputs)"""
    outputs = np.zeros((len(ensemble.members), len(X), len(ensemble.baseline)))
    for index, own in enumerate(outputs):
        tree, columns, values, _ = ensemble.members[index]
        for row, said in zip(X, own, strict=True):
            leaf = leaf_of(tree, row)
            said[columns[leaf] : columns[leaf] + values.shape[1]] = values[leaf]
    return outputs


def weighted_median(values, weights):
    return min(value for value in values if weights[values <= value].sum() >= weights.sum() / 2)


def predict(ensemble, X):
    """The predictions, and the probabilities or None."""
    outputs, classes = member_outputs(ensemble, X), ensemble.classes
    if ensemble.link == "median":
        return np.array([weighted_median(row, ensemble.round_weights) for row in outputs[:, :, 0].T]), None
    scores = sum(outputs, ensemble.baseline)
    if classes is None:
        return scores[:, 0], None
    if ensemble.link == "multilabel":
        return (scores > 0).astype(int), expit(scores * ensemble.sharpness())
    if len(classes) == 1:
        return classes.repeat(len(X)), np.ones((len(X), 1))
    if len(classes) == 2:
        scores = np.hstack([-scores, scores]) / 2
    labels = classes[scores.argmax(axis=1)]
    if ensemble.link == "shares":
        return labels, np.clip(scores + (0.5 if len(classes) == 2 else 0), 0, 1)
    return labels, softmax(scores * ensemble.sharpness(), axis=1)
