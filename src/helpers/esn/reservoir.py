"""The two halves of an echo state network: a fixed random reservoir and a ridge readout."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from scipy.linalg import blas, lapack

Step = tuple[np.ndarray | None, np.ndarray]  # the inputs (None if silent) and the states after them


@dataclass
class Reservoir:
    """Leaky tanh units with fixed weights.

    Attributes
    ----------
    input_weights
        Shape ``(units, inputs)``; a SciPy sparse array if nearly all are zero.
    bias
        Shape ``(units,)``: the first column of the paper's input weights.
    weights
        Recurrent weights, shape ``(units, units)``; sparse if nearly all are zero.
    leak
        Share of the state that each step replaces.
    """

    input_weights: np.ndarray | sparse.csr_array
    bias: np.ndarray
    weights: np.ndarray | sparse.csr_array
    leak: float

    def run(
        self, stream: Iterable[np.ndarray | None], states: np.ndarray | None = None
    ) -> Iterator[Step]:
        """Drive many copies of the reservoir side by side, so that a step is one matrix product.

        Parameters
        ----------
        stream
            For each step the inputs, shape ``(cells, inputs)``, or None for a silent step.
        states
            Shape ``(cells, units)``. By default all zero; the first step must then have inputs.

        Yields
        ------
        inputs, states
            The step's inputs, and the states after it.
        """
        for inputs in stream:
            drive = 0 if states is None else states @ self.weights.T  # equation 2
            if inputs is not None:
                drive += inputs @ self.input_weights.T  # equation 1
                drive += self.bias
            updated = np.tanh(drive, out=np.asarray(drive))
            if self.leak < 1:
                updated *= self.leak
                updated += 0 if states is None else (1 - self.leak) * states
            states = updated
            yield inputs, states


def recurrent_weights(
    units: int, connectivity: float, spectral_radius: float, rng: np.random.Generator
) -> np.ndarray | sparse.csr_array:
    """Draw normal weights, ``connectivity`` of them nonzero, scaled to ``spectral_radius``."""
    links = max(1, round(connectivity * units))
    sources = np.concatenate(
        [rng.choice(units, links, replace=False).astype(np.int32) for _ in range(units)]
    )
    values = rng.standard_normal(units * links, np.float32)
    weights = sparse.csr_array((values, sources, np.arange(units + 1) * links), (units, units))
    if connectivity > 0.05:  # from here on a dense product is the faster one
        weights = weights.toarray()
    return weights * np.float32(spectral_radius / _spectral_radius(weights, rng))


def _spectral_radius(weights: np.ndarray | sparse.csr_array, rng: np.random.Generator) -> float:
    """Find the largest eigenvalue's modulus by Arnoldi's method, far sooner than finding all."""
    # The eigenvalues crowd at the rim of a disc, where ARPACK is slow and may pick the wrong one.
    units = weights.shape[0]
    depth = min(units, 100 + round(5 * units**0.5))
    basis = np.zeros((depth + 1, units))
    projected = np.zeros((depth + 1, depth))
    basis[0] = rng.standard_normal(units)
    basis[0] /= linalg.norm(basis[0])
    for k in range(depth):
        vector = (weights @ basis[k].astype(np.float32)).astype(np.float64)
        for _ in range(2):  # once leaves rounding errors that build up
            overlap = basis[: k + 1] @ vector
            vector -= overlap @ basis[: k + 1]
            projected[: k + 1, k] += overlap
        projected[k + 1, k] = linalg.norm(vector)
        if projected[k + 1, k] < 1e-9:
            break
        basis[k + 1] = vector / projected[k + 1, k]
    return float(np.abs(linalg.eigvals(projected[:depth])).max())


def empty_gram(width: int) -> np.ndarray:
    """Return zeros for one triangle of a ``(width, width)`` Gram matrix, column after column."""
    return np.zeros(width * (width + 1) // 2)


def add_rows(gram: np.ndarray, rows: np.ndarray) -> None:
    """Add ``rows.T @ rows`` to ``gram`` in place. Columns missing on the right count as zero."""
    if len(rows):
        # The product keeps the precision of the rows, for speed; the long sum is in float64.
        product = blas.get_blas_funcs("syrk", [rows])(1.0, rows.T)
        triangle, _ = lapack.get_lapack_funcs("trttp", [product])(product)
        gram[: len(triangle)] += triangle


def solve_readout(gram: np.ndarray, classes: int, ridge: float) -> np.ndarray:
    """Solve equation 3 from the Gram matrix of rows ``[targets, features]``.

    Returns
    -------
    numpy.ndarray
        Readout weights, shape ``(classes, features)``.
    """
    square, _ = lapack.dtpttr(int((2 * len(gram)) ** 0.5), gram)
    yx, xx = square[:classes, classes:], square[classes:, classes:]
    xx[np.diag_indices_from(xx)] += ridge
    try:
        return linalg.cho_solve(linalg.cho_factor(xx), yx.T).T
    except linalg.LinAlgError:  # on very few cells, rounding can outweigh a small ridge
        return linalg.solve(xx, yx.T, assume_a="sym").T
