"""Rules that turn gradients into new weights.

They use TensorFlow's fused kernels: one operation for each weight tensor, where a Keras optimizer
needs a dozen.
"""

from collections.abc import Sequence

import tensorflow as tf


class SGD:
    """Plain gradient descent."""

    def __init__(self, weights: Sequence[tf.Variable]) -> None:
        self.state = [
            [tf.Variable(tf.zeros_like(weight)) for _ in range(self.slots(weight))]
            for weight in weights
        ]

    def slots(self, weight: tf.Variable) -> int:
        """How many running averages the rule keeps for this weight."""
        return 0

    def reset(self) -> None:
        for averages in self.state:
            for average in averages:
                average.assign(tf.zeros_like(average))

    def update(
        self, i: int, weight: tf.Variable, gradient: tf.Tensor, rate: tf.Tensor, count: tf.Tensor
    ) -> None:
        """Move weight number ``i``, in step number ``count``."""
        tf.raw_ops.ResourceApplyGradientDescent(var=weight.handle, alpha=rate, delta=gradient)


class Adam(SGD):
    """Adam, with Keras's constants."""

    def slots(self, weight: tf.Variable) -> int:
        return 2

    def update(
        self, i: int, weight: tf.Variable, gradient: tf.Tensor, rate: tf.Tensor, count: tf.Tensor
    ) -> None:
        m, v = (average.handle for average in self.state[i])
        adam = {"beta1": 0.9, "beta2": 0.999, "epsilon": 1e-7, "lr": rate}
        adam |= {"beta1_power": 0.9**count, "beta2_power": 0.999**count}
        tf.raw_ops.ResourceApplyAdam(var=weight.handle, m=m, v=v, grad=gradient, **adam)
