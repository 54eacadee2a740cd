"""Ways to learn principal components, from Hebb's rule to tensor decompositions. They know nothing of the codec.

`learn` runs any of `METHODS` on a table of samples, `solve_basis` refits one class of a mixture, and `NeuralPCA`
offers them to scikit-learn. A method registers itself when its family's file is imported.
"""

from pcacodec.methods import (  # noqa: F401
    anti_hebbian,
    complex_valued,
    constrained,
    hebbian,
    independent,
    least_squares,
    localised,
    minor,
    nonlinear,
    optimisation,
    robust,
    separable,
    two_views,
)
from pcacodec.methods.estimator import NeuralPCA
from pcacodec.methods.learning import Learned, learn
from pcacodec.methods.registry import METHODS, Method, by_family, find
from pcacodec.methods.solver import check_solver, solve_basis

__all__ = ["METHODS", "Learned", "Method", "NeuralPCA", "by_family", "check_solver", "find", "learn", "solve_basis"]
