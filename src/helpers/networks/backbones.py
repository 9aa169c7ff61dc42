"""Keras's Xception and ResNet-50, made fast on tiny inputs.

A 12×12 input shrinks to a 1×1 map within a few layers. From there a padded 3×3 filter only ever
sees a value under its centre, so the convolution is a matrix product and the other eight taps
never get a gradient. These networks drop those taps and compute the same function.
"""

from functools import lru_cache
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from helpers.cnn import batch_norm
from helpers.networks.training import seeded

STOCK = {"xception": keras.applications.Xception, "resnet50": keras.applications.ResNet50}
_PLAIN_3_BY_3 = layers.Conv2D, (3, 3), (1, 1), "same"


@keras.saving.register_keras_serializable("marrowbook")
class CentreTap(layers.Layer):
    """What is left of a plain or separable convolution on a 1×1 map."""

    def __init__(
        self, filters: int, taps: int, separable: bool, use_bias: bool, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.filters, self.taps, self.separable, self.use_bias = filters, taps, separable, use_bias

    def build(self, input_shape: tuple[int, ...]) -> None:
        channels = input_shape[-1]

        def glorot(fans: int) -> keras.Initializer:  # with the fans of the whole filter
            limit = float(np.sqrt(6 / fans))
            return keras.initializers.RandomUniform(-limit, limit)

        if self.separable:
            self.depthwise = self.add_weight((channels,), glorot(self.taps * (channels + 1)))
        fans = (1 if self.separable else self.taps) * (channels + self.filters)
        self.kernel = self.add_weight((channels, self.filters), glorot(fans))
        if self.use_bias:
            self.bias = self.add_weight((self.filters,), "zeros")

    def call(self, inputs: Any) -> Any:
        x = ops.reshape(inputs, (-1, inputs.shape[-1]))
        x = ops.matmul(x * self.depthwise if self.separable else x, self.kernel)
        return ops.reshape(x + self.bias if self.use_bias else x, (-1, 1, 1, self.filters))

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return (*input_shape[:-1], self.filters)


@keras.saving.register_keras_serializable("marrowbook")
class PaddedFirst(layers.Conv2D):
    """A 3×3 convolution that pads its input as a step of its own.

    On a map smaller than the filter, oneDNN's own padding takes a path that is fifty times slower
    on processors without AVX-512.
    """

    def convolution_op(self, inputs: Any, kernel: Any) -> Any:
        return ops.conv(ops.pad(inputs, [(0, 0), (1, 1), (1, 1), (0, 0)]), kernel)


@lru_cache(maxsize=2)
def stock_backbone(name: str, size: int, weights: str | None = None) -> keras.Model:
    """The network as Keras builds it, up to its pooled features. Callers share it: copy it."""
    if name not in STOCK:
        raise ValueError(f"The network must be one of {', '.join(STOCK)}, not {name!r}.")
    inputs = keras.Input((size, size, 3))
    with seeded(0):
        stock = STOCK[name](include_top=False, weights=weights, input_tensor=inputs, pooling="avg")
    return keras.Model(inputs, stock.output)


def lean(stock: keras.Model, width: float = 1.0) -> keras.Model:
    """A copy of ``stock`` with fresh weights, no idle taps and ``width`` times the filters."""

    def replace(layer: layers.Layer) -> layers.Layer:
        config = layer.get_config()
        if isinstance(layer, layers.BatchNormalization):
            return batch_norm(epsilon=layer.epsilon, name=layer.name)
        if "filters" in config:
            config["filters"] = max(8, round(width * layer.filters))
            if layer.input.shape[1:3] == (1, 1):
                separable = isinstance(layer, layers.SeparableConv2D)
                taps = int(np.prod(layer.kernel_size))
                return CentreTap(
                    config["filters"], taps, separable, layer.use_bias, name=layer.name
                )
            window = type(layer), layer.kernel_size, layer.strides, layer.padding
            if layer.input.shape[1:3] == (2, 2) and window == _PLAIN_3_BY_3:
                return PaddedFirst.from_config(config)
        return type(layer).from_config(config)

    return keras.models.clone_model(stock, clone_function=replace)


def copy_weights(stock: keras.Model, copy: keras.Model) -> None:
    """Give a full-width :func:`lean` copy the weights of ``stock``."""
    for layer in stock.layers:
        if layer.weights:
            twin, values = copy.get_layer(layer.name), layer.get_weights()
            if isinstance(twin, CentreTap):
                values = [centre_tap(value) for value in values]
            twin.set_weights(values)


def centre_tap(kernel: np.ndarray) -> np.ndarray:
    """The part of a convolution's weight that a :class:`CentreTap` keeps."""
    if kernel.ndim == 4:
        return kernel[kernel.shape[0] // 2, kernel.shape[1] // 2].squeeze()
    return kernel
