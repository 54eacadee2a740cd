"""The exact layer's linear predictor: weighted least squares over the samples coded lately, solved as it goes."""

import cython

from pcacodec.kernels.arithmetic import saturate
from pcacodec.kernels.exact_net import BATCH
from pcacodec.kernels.exact_planes import LANES, Lanes, quotient

TAPS = cython.declare(cython.const[cython.int], 31)  # what they should add up to follows them, to make 32
RIDGE = cython.declare(cython.const[cython.int], 3 << 14)

Moments = cython.typedef(cython.int[32])
Weighed = cython.typedef(cython.short[64])

Filter = cython.struct(
    moments=Moments[32],  # fading means of a batch's sums of products, within 2**30
    batch=Weighed[32],  # [tap][sample], within 2**12
    taps=Lanes[32],  # [tap][lane], in Q4 and within 2**23
    weights=cython.int[32],  # in Q14, within 2**16
    prior=cython.p_short,  # in Q13
)


@cython.cfunc
@cython.nogil
def reset_filter(fit: cython.pointer[Filter], prior: cython.p_short) -> cython.void:
    for i in range(32):
        for j in range(32):
            fit.moments[i][j] = 0
        fit.weights[i] = prior[i] * 2 if i < TAPS else -(1 << 14)
    fit.prior = prior


@cython.cfunc
@cython.nogil
def apply_filter(fit: cython.pointer[Filter], out: cython.p_int) -> cython.void:
    """Each lane's weighted sum of taps, in Q4. Sums wrap around, so only the total has to fit 32 bits."""
    sums = cython.declare(cython.uint[16])
    for lane in range(LANES):
        total: cython.uint = 512
        for i in range(TAPS):
            total += cython.cast(cython.uint, fit.weights[i]) * cython.cast(cython.uint, fit.taps[i][lane] >> 4)
        sums[lane] = total
    for lane in range(LANES):
        out[lane] = cython.cast(cython.int, sums[lane]) >> 10


@cython.cfunc
@cython.nogil
def weigh_taps(fit: cython.pointer[Filter], first: cython.int, doubts: cython.p_int) -> cython.void:
    """Adds the lanes to the batch, each divided by its doubt, so that busy places do not rule the fit.

    A lane whose doubt is 0 is left out.
    """
    gains = cython.declare(cython.int[16])
    for lane in range(LANES):
        largest: cython.int = 0
        for i in range(32):
            largest = max(largest, abs(fit.taps[i][lane]))
        gains[lane] = quotient(1 << 23, doubts[lane] + (largest >> 7) + 1) * (doubts[lane] > 0)
    for i in range(32):
        weighed: cython.p_short = fit.batch[i] + first
        for lane in range(LANES):
            weighed[lane] = (fit.taps[i][lane] * gains[lane] + (1 << 17)) >> 18


@cython.cfunc
@cython.nogil
def refit(fit: cython.pointer[Filter], span: cython.int, sweeps: cython.int) -> cython.void:
    """Takes in a batch, then makes Gauss-Seidel sweeps of ridge regression toward the prior.

    The moments fade in about 2**span batches.
    """
    slopes = cython.declare(cython.longlong[32])
    ridge: cython.longlong = RIDGE >> span
    for i in range(32):
        for j in range(i + 1):
            total: cython.int = 0
            for sample in range(BATCH):
                total += fit.batch[i][sample] * fit.batch[j][sample]
            fit.moments[i][j] += (total >> span) - (fit.moments[i][j] >> span)
            fit.moments[j][i] = fit.moments[i][j]
    for i in range(32):
        slope: cython.longlong = 0
        for j in range(32):
            slope += cython.cast(cython.longlong, fit.moments[i][j]) * fit.weights[j]
        slopes[i] = slope
    for _ in range(sweeps):
        for i in range(TAPS):
            slope = slopes[i] + ridge * (fit.weights[i] - fit.prior[i] * 2)
            change: cython.int = (
                saturate(fit.weights[i] - slope // (fit.moments[i][i] + ridge), 1 << 16) - fit.weights[i]
            )
            fit.weights[i] += change
            for j in range(32):
                slopes[j] += cython.cast(cython.longlong, fit.moments[i][j]) * change
