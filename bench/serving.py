"""Time one request of 40 mixed columns, as a dict and as a frame, against a row of an array."""

import timeit

import numpy as np
import pandas as pd

from fasttree import DecisionTreeClassifier, RandomForestClassifier
from fasttree.cli.tables import figure, ratio

N_ROWS = 5_000


def tables():
    """The same columns as floats, and as 20 floats, 8 integers, 2 flags, 9 texts and a time."""
    rng = np.random.default_rng(0)
    numbers = np.hstack([rng.normal(size=(N_ROWS, 20)), rng.integers(12, size=(N_ROWS, 20))])
    numbers[:, 28:30] %= 2
    frame = pd.DataFrame(numbers).add_prefix("column ")
    types = dict.fromkeys(frame.columns[20:28], int) | dict.fromkeys(frame.columns[28:30], bool)
    frame = frame.astype(types | dict.fromkeys(frame.columns[30:39], str))
    frame["column 39"] = pd.to_datetime(numbers[:, 39], unit="D")
    score = (numbers / numbers.std(axis=0)).sum(axis=1)
    return numbers, frame, score > np.median(score)


def microseconds(model, X):
    model.predict_proba(X)
    return min(timeit.repeat(lambda: model.predict_proba(X), number=100, repeat=20)) * 1e4


def main():
    numbers, frame, y = tables()
    record = frame[:1].to_dict("records")[0]
    record["column 39"] = record["column 39"].to_pydatetime()
    print("| model | array | dict | pandas |\n|---|---|---|---|")
    for model in DecisionTreeClassifier(), RandomForestClassifier(random_state=0):
        array = microseconds(model.fit(numbers, y), numbers[:1])
        model.fit(frame, y)
        times = [microseconds(model, X) for X in ([record], pd.DataFrame([record]))]
        cells = " | ".join(f"{figure(time)} µs, {ratio(time / array)}" for time in times)
        print(f"| {type(model).__name__} | {figure(array)} µs | {cells} |")


if __name__ == "__main__":
    main()
