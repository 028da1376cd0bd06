"""The steps of docs/rules.md, slowly and obviously, on a float matrix whose levels are numbers.

A condition is (column, operator, value), and a rule is (conditions, class).
"""

import math
import operator
from statistics import NormalDist

import numpy as np

TOLERANCE = 1e-6


def estimated_errors(n, errors, confidence):
    if errors < 1:
        clean = n * (1 - confidence ** (1 / n))
        return clean + errors * (estimated_errors(n, 1, confidence) - clean)
    if errors + 0.5 >= n:
        return n
    f, z = (errors + 0.5) / n, NormalDist().inv_cdf(1 - confidence)
    spread = z * math.sqrt(f * (1 - f) / n + z * z / (4 * n * n))
    return n * (f + z * z / (2 * n) + spread) / (1 + z * z / n)


def log2_factorial(n):
    return math.lgamma(n + 1) / math.log(2)


def log2_binomial(n, k):
    return log2_factorial(n) - log2_factorial(k) - log2_factorial(n - k)


def leaf_rules(tree, levels, node=0, path=()):
    if not tree.n_children[node]:
        return [(path, tree.counts[node].argmax())] if tree.counts[node].any() else []
    column, rules = tree.feature[node], []
    for branch in range(tree.n_children[node]):
        if column in levels:
            new = column, operator.eq, levels[column][tree.left_levels(node)[branch]]
        else:
            new = column, (operator.le, operator.gt)[branch], tree.threshold[node]
        longer = (*(old for old in path if old[:2] != new[:2]), new)
        rules += leaf_rules(tree, levels, tree.children_left[node] + branch, longer)
    return rules


class NaiveRules:
    def __init__(self, X, y, weights, categorical, confidence):
        self.X, self.y, self.weights = X[weights > 0], y[weights > 0], weights[weights > 0]
        self.values = [np.unique(x[~np.isnan(x)]) for x in self.X.T]
        self.levels = {column: self.values[column] for column in categorical}
        self.totals, self.confidence = np.bincount(y, weights), confidence

    def fit(self, tree):
        """Return the list, with the default last."""
        distinct = {}
        for conditions, label in leaf_rules(tree, self.levels):
            conditions = self.pruned(conditions, label)
            guessing = 1 - self.totals[label] / self.totals.sum()
            if conditions and self.rate(conditions, label) < guessing - TOLERANCE:
                distinct.setdefault((frozenset(conditions), label), (conditions, label))
        by_class = [[rule for rule in distinct.values() if rule[1] == k] for k in np.unique(self.y)]
        return self.harmless(self.ordered([self.chosen(rules) for rules in by_class if rules]))

    def cover(self, conditions):
        is_covered = np.ones(len(self.y), bool)
        for column, compare, value in conditions:
            is_covered &= compare(self.X[:, column], value)
        return is_covered

    def union(self, rules):
        return np.any([self.y < 0, *(self.cover(conditions) for conditions, _ in rules)], axis=0)

    def weigh(self, mask):
        return self.weights[mask].sum()

    def rate(self, conditions, label):
        is_covered = self.cover(conditions)
        n, errors = self.weigh(is_covered), self.weigh(is_covered & (self.y != label))
        return estimated_errors(n, errors, self.confidence) / n if n else 1

    def pruned(self, conditions, label):
        while conditions:
            shorter = [conditions[:i] + conditions[i + 1 :] for i in range(len(conditions))]
            rates = np.array([self.rate(option, label) for option in shorter])
            if rates.min() > self.rate(conditions, label) + TOLERANCE:
                break
            conditions = shorter[np.flatnonzero(rates <= rates.min() + TOLERANCE)[-1]]
        return conditions

    def rule_bits(self, conditions):
        choices = [len(self.values[j]) - (j not in self.levels) for j, _, _ in conditions]
        return np.log2(self.X.shape[1] * np.array(choices)).sum() - log2_factorial(len(conditions))

    def chosen(self, rules):
        covers = np.array([self.cover(conditions) for conditions, _ in rules])
        bits = np.array([self.rule_bits(conditions) for conditions, _ in rules])
        is_own, numbers = self.y == rules[0][1], np.arange(len(rules))

        def length(subset):
            inside = covers[subset].any(axis=0)
            exceptions = log2_binomial(self.weigh(inside), self.weigh(inside & ~is_own))
            exceptions += log2_binomial(self.weigh(~inside), self.weigh(~inside & is_own))
            return (bits[subset].sum() - log2_factorial(subset.sum())) / 2 + exceptions

        def shortest(subsets):
            lengths = np.array([length(subset) for subset in subsets])
            return subsets[np.argmax(lengths <= lengths.min() + TOLERANCE)]

        def climb(subset):
            while (
                best := shortest([subset, *(subset ^ (numbers == r) for r in numbers)])
            ) is not subset:
                subset = best
            return subset

        if len(rules) <= 10:
            best = shortest([(mask >> numbers) % 2 == 1 for mask in range(2 ** len(rules))])
        else:
            best = shortest([climb(numbers < 0), climb(numbers >= 0)])
        return sorted((rules[r] for r in numbers[best]), key=lambda rule: self.rate(*rule))

    def ordered(self, by_class):
        rules, waiting = [], [own for own in by_class if own]
        while waiting:
            is_left = ~self.union(rules)
            wrong = [
                self.weigh(self.union(own) & is_left & (self.y != own[0][1])) for own in waiting
            ]
            rules += waiting.pop(np.argmin(wrong))
        left = np.bincount(self.y, self.weights * ~self.union(rules), len(self.totals))
        return [*rules, ((), max(range(len(left)), key=lambda k: (left[k], self.totals[k])))]

    def first_matches(self, rules):
        return np.argmax([self.cover(conditions) for conditions, _ in rules], axis=0)

    def weight_right(self, rules):
        return self.weigh(np.array([k for _, k in rules])[self.first_matches(rules)] == self.y)

    def harmless(self, rules):
        while True:
            options = [rules, *(rules[:r] + rules[r + 1 :] for r in range(len(rules) - 1))]
            best = max(options, key=self.weight_right)
            if best is rules:
                firsts = self.first_matches(rules)
                return [rule for r, rule in enumerate(rules) if r in firsts or not rule[0]]
            rules = best
