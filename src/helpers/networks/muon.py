"""Muon (Jordan et al., 2024): momentum whose step is equally long in every direction."""

import tensorflow as tf

from helpers.networks.optimizers import Adam

MOMENTUM, SPEED, DECAY = 0.9, 20 / 3, 0.2


def orthogonalize(matrix: tf.Tensor, steps: int = 3) -> tf.Tensor:
    """Push a tall matrix's singular values towards 1, by the quintic Newton-Schulz iteration."""
    matrix = matrix / (tf.norm(matrix) + 1e-7)
    for _ in range(steps):
        gram = tf.matmul(matrix, matrix, transpose_a=True)
        matrix = 3.4445 * matrix + matrix @ (2.0315 * gram @ gram - 4.775 * gram)
    return matrix


def _is_hidden_convolution(weight: tf.Variable) -> bool:
    return len(weight.shape) == 4 and weight.shape[2] > 3


class Muon(Adam):
    """Muon with weight decay for the hidden convolutions, and Adam for all other weights."""

    def slots(self, weight: tf.Variable) -> int:
        return 1 if _is_hidden_convolution(weight) else super().slots(weight)

    def update(
        self, i: int, weight: tf.Variable, gradient: tf.Tensor, rate: tf.Tensor, count: tf.Tensor
    ) -> None:
        if not _is_hidden_convolution(weight):
            super().update(i, weight, gradient, rate, count)
            return
        [velocity] = self.state[i]
        ahead = gradient + MOMENTUM * velocity.assign(MOMENTUM * velocity + gradient)
        step = tf.reshape(orthogonalize(tf.reshape(ahead, (-1, weight.shape[3]))), weight.shape)
        weight.assign_sub(SPEED * rate * (step + DECAY * weight))
