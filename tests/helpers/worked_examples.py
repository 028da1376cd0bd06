"""Small tables whose trees can be worked out by hand."""

import numpy as np

A, B = 0, 1


def table(text):
    rows = text.split()
    return np.array([[int(bit) for bit in row[1:]] for row in rows]), [row[0] for row in rows]


def errors(model, X, y):
    return (model.predict(X) != y).sum()
