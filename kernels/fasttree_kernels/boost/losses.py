"""The losses with their gradients and hessians, sixteen rows at a time, and as whole numbers."""

import math

import numpy as np

from fasttree_kernels.boost.state import (
    BLOCK,
    CHUNK,
    GRADIENT_BITS,
    HESSIAN_BITS,
    LOGISTIC,
    POISSON,
    QUANTILE,
    ROWS_BITS,
    SOFTMAX,
    SQUARED,
    Booster,
)
from fasttree_kernels.jit import helper, inlined, lanes
from fasttree_kernels.jit.hints import keep_apart
from fasttree_kernels.jit.lane_bits import exp, nearest, shift_left
from fasttree_kernels.jit.lanes import WIDTH, Lanes
from fasttree_kernels.jit.native import reinterpret
from fasttree_kernels.statistics.cut_lanes import log2

_LN2 = math.log(2)
_LARGEST_LOG = 30.0  # of a mean over the base's, so that squares of gradients stay finite
_EXPONENT = 0x7FF << 52
_GRADIENTS, _STEEPEST, _HESSIANS, _SHARPEST, _SQUARES = range(5)  # of `block_sums`
N_BLOCK_SUMS = 5


@inlined
def block_range(work: Booster, task: int, n_tasks: int) -> tuple[int, int]:
    n_blocks = len(work.block_losses)
    return n_blocks * task // n_tasks, n_blocks * (task + 1) // n_tasks


@inlined
def _magnitude(x: Lanes) -> Lanes:
    return lanes.maximum(x, 0 - x)


@inlined
def _logistic(scores: Lanes, labels: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    sign = 1 - 2 * labels
    wrongness, odds = sign * scores, exp(0 - _magnitude(scores))
    likelier = 1 / (1 + odds)
    rarer = odds * likelier
    loss = lanes.maximum(wrongness, 0) + _LN2 * log2(1 + odds)
    return sign * lanes.where(wrongness > 0, likelier, rarer), likelier * rarer, loss


@inlined
def _pinball(
    scores: Lanes, targets: Lanes, errors: Lanes, quantile: float
) -> tuple[Lanes, Lanes, Lanes]:
    """The loss is less that of a score of 0, or an outlier's would leave no digits for the rest."""
    one = lanes.convert(1, errors)
    over = lanes.where(errors > 0, one - quantile, 0)
    gradient = over - lanes.where(errors < 0, one * quantile, 0)
    score, target = lanes.convert(scores, errors), lanes.convert(targets, errors)
    near = lanes.minimum(lanes.maximum(target, lanes.minimum(score, 0)), lanes.maximum(score, 0))
    at_zero = near * quantile - lanes.minimum(near, 0)
    return gradient, one, gradient * (score - near) - at_zero


@inlined
def _of_log_mean(loss: int, scores: Lanes, targets: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Half the Poisson or gamma deviance, but for a term that no score changes."""
    logs = lanes.minimum(lanes.maximum(scores, -_LARGEST_LOG), _LARGEST_LOG)
    if loss == POISSON:
        mean = exp(logs)
        return mean - targets, mean, mean - targets * scores
    ratio = targets * exp(0 - logs)
    return 1 - ratio, ratio, ratio + scores


@inlined
def _is_of_class(work: Booster, k: int, at: int) -> Lanes:
    labels = lanes.convert(lanes.load(work.targets, at), work.weights)
    return _magnitude(labels - k) < 0.5


@inlined
def _scores(work: Booster, k: int, at: int) -> Lanes:
    return lanes.convert(lanes.load(work.scores, k, at) + work.base[k], work.weights)


@inlined
def _derivatives(work: Booster, k: int, at: int) -> tuple[Lanes, Lanes, Lanes]:
    """The gradient, the hessian and the loss; the softmax's loss is measured for all classes."""
    loss, targets = work.settings.loss, lanes.load(work.targets, at)
    if loss == SOFTMAX:
        share = exp(lanes.minimum(_scores(work, k, at) - lanes.load(work.log_totals, at), 0))
        return lanes.where(_is_of_class(work, k, at), share - 1, share), share * (1 - share), share
    if loss == LOGISTIC:
        return _logistic(_scores(work, 0, at), lanes.convert(targets, work.weights))
    if loss > QUANTILE:
        return _of_log_mean(loss, _scores(work, 0, at), lanes.convert(targets, work.weights))
    scores = lanes.load(work.scores, 0, at)
    errors = lanes.convert(scores - targets, work.weights)
    if loss == SQUARED:
        return errors, lanes.convert(1, errors), 0.5 * errors * errors
    return _pinball(scores, targets, errors, work.settings.quantile)


@helper
def differentiate(work: Booster, k: int, task: int, n_tasks: int) -> None:
    """Write the weighted slopes of output k, and each block's sums and losses."""
    keep_apart()
    first, last = block_range(work, task, n_tasks)
    for block in range(first, last):
        sizes = steepest = hessians = sharpest = squares = lanes.convert(0, work.weights)
        fitted = held = sizes
        for at in range(block * BLOCK, (block + 1) * BLOCK, WIDTH):
            gradient, hessian, loss = _derivatives(work, k, at)
            signed = lanes.load(work.weights, at)
            weights = lanes.maximum(signed, 0)
            gradient, hessian = gradient * weights, hessian * weights
            lanes.store(gradient, work.slopes, 2 * at)
            lanes.store(hessian, work.slopes, 2 * at + WIDTH)
            size = _magnitude(gradient)
            sizes, steepest = sizes + size, lanes.maximum(steepest, size)
            hessians, sharpest = hessians + hessian, lanes.maximum(sharpest, hessian)
            squares += size * size
            fitted, held = fitted + loss * weights, held + loss * (weights - signed)
        sums = work.block_sums[block]
        sums[_GRADIENTS], sums[_STEEPEST] = lanes.total(sizes), lanes.largest(steepest)
        sums[_HESSIANS], sums[_SHARPEST] = lanes.total(hessians), lanes.largest(sharpest)
        sums[_SQUARES] = lanes.total(squares)
        if work.settings.loss != SOFTMAX:
            _keep_losses(work, block, fitted, held)


@inlined
def _keep_losses(work: Booster, block: int, fitted: Lanes, held: Lanes) -> None:
    work.block_losses[block, 0] = lanes.total(fitted)
    work.block_losses[block, 1] = lanes.total(held)


@helper
def measure_softmax(work: Booster, task: int, n_tasks: int) -> None:
    first, last = block_range(work, task, n_tasks)
    for block in range(first, last):
        fitted = held = nothing = lanes.convert(0, work.weights)
        for at in range(block * BLOCK, (block + 1) * BLOCK, WIDTH):
            highest, own, total = nothing - np.inf, nothing, nothing
            for k in range(len(work.base)):
                highest = lanes.maximum(highest, _scores(work, k, at))
            for k in range(len(work.base)):
                below = _scores(work, k, at) - highest
                own, total = lanes.where(_is_of_class(work, k, at), below, own), total + exp(below)
            log_total, signed = _LN2 * log2(total), lanes.load(work.weights, at)
            lanes.store(highest + log_total, work.log_totals, at)
            fitted += (log_total - own) * lanes.maximum(signed, 0)
            held += (own - log_total) * lanes.minimum(signed, 0)
        _keep_losses(work, block, fitted, held)


@inlined
def total_losses(work: Booster, totals: np.ndarray) -> None:
    totals[0] = totals[1] = 0.0
    for block in range(len(work.block_losses)):
        totals[0] += work.block_losses[block, 0]
        totals[1] += work.block_losses[block, 1]


@helper
def _scale(total: float, largest: float, n_bits: int, n_rows: int) -> float:
    """The largest power of two that keeps a chunk's sum in its bits, and all rows' in an int32."""
    in_chunk = ((1 << n_bits) - 2 * CHUNK) / min(total, CHUNK * largest)
    scale = min(0.999 * min(in_chunk, (2.0**31 - n_rows) / total), 2.0**100)
    return reinterpret(reinterpret(np.float64(scale), np.int64(0)) & _EXPONENT, np.float64(0))


@inlined
def choose_scales(work: Booster) -> None:
    gradients = steepest = hessians = sharpest = squares = 0.0
    for block in range(len(work.block_sums)):
        sums = work.block_sums[block]
        gradients, steepest = gradients + sums[_GRADIENTS], max(steepest, sums[_STEEPEST])
        hessians, sharpest = hessians + sums[_HESSIANS], max(sharpest, sums[_SHARPEST])
        squares += sums[_SQUARES]
    tree, settings = work.tree, work.settings
    tree.gradient_scale = _scale(gradients, steepest, GRADIENT_BITS - 1, settings.n_rows)
    tree.hessian_scale = _scale(hessians, sharpest, HESSIAN_BITS, settings.n_rows)
    tree.l2 = settings.l2 * tree.hessian_scale
    tree.min_hessian = int(min(settings.min_hessian * tree.hessian_scale, 2.0**31 - 1))
    squares *= tree.gradient_scale * tree.gradient_scale
    tree.dispersion = squares / max(hessians * tree.hessian_scale, 1.0)


@inlined
def pack_slopes(work: Booster, start: int, stop: int) -> None:
    """A hessian is never rounded to 0, so that no sum of them is."""
    gradient_scale, hessian_scale = work.tree.gradient_scale, work.tree.hessian_scale
    for at in range(start, stop, WIDTH):
        gradient = nearest(lanes.load(work.slopes, 2 * at) * gradient_scale)
        hessian = nearest(lanes.load(work.slopes, 2 * at + WIDTH) * hessian_scale)
        high = shift_left(lanes.convert(gradient, work.packed), ROWS_BITS + HESSIAN_BITS)
        low = shift_left(lanes.convert(lanes.maximum(hessian, 1), work.packed), ROWS_BITS)
        lanes.store(high + low + 1, work.packed, at)


@inlined
def unpacked(cell: int) -> tuple[int, int, int]:
    hessian = (cell >> ROWS_BITS) & ((1 << HESSIAN_BITS) - 1)
    return cell >> (ROWS_BITS + HESSIAN_BITS), hessian, cell & CHUNK
