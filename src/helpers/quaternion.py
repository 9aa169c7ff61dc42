"""Quaternion layers, and the two networks of Granero et al. (2021).

A tensor of ``n`` quaternion channels has ``4 * n`` real ones: the real parts of all ``n``, then
their i parts, their j parts and their k parts.
"""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from helpers.cnn import ImageClassifier, batch_norm

ENCODINGS = ("rgb", "hsv", "rgb4", "hsv4")
PAPER: dict[str, Any] = {
    "size": 100,
    "balance": False,
    "normalize": False,
    "augmentation": "flips",
    "dropout": 0.0,
    "epochs": 100,
    "learning_rate": 1e-3,
    "anneal": False,
}


def hamilton_matrix(kernel: Any) -> Any:
    """Turn quaternion weights ``(4, ..., n, m)`` into the real ``(..., 4n, 4m)`` matrix of W ⊗ h.

    Each row of blocks holds what one part of the input adds to the four parts of equation 5.
    """
    r, i, j, k = ops.unstack(kernel, 4)
    rows = [[r, i, j, k], [-i, r, k, -j], [-j, -k, r, i], [-k, j, -i, r]]
    return ops.concatenate([ops.concatenate(row, axis=-1) for row in rows], axis=-2)


class _QuaternionLayer(layers.Layer):
    def __init__(
        self,
        width: int,
        window: tuple[int, ...],
        activation: Any,
        use_bias: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.width, self.window, self.use_bias = width, window, use_bias
        self.activation = keras.activations.get(activation)

    def build(self, input_shape: tuple[int, ...]) -> None:
        if input_shape[-1] % 4:
            raise ValueError(f"Quaternions need a multiple of 4 channels, not {input_shape[-1]}.")
        channels = input_shape[-1] // 4
        glorot = float(np.sqrt(6 / (np.prod(self.window) * (channels + self.width))))
        self.kernel = self.add_weight(
            shape=(4, *self.window, channels, self.width),
            initializer=keras.initializers.RandomUniform(-glorot, glorot),
            name="kernel",
        )
        if self.use_bias:
            self.bias = self.add_weight(shape=(4 * self.width,), initializer="zeros", name="bias")

    def _finish(self, products: Any) -> Any:
        return self.activation(products + self.bias if self.use_bias else products)

    def get_config(self) -> dict[str, Any]:
        activation = keras.activations.serialize(self.activation)
        return super().get_config() | {"activation": activation, "use_bias": self.use_bias}


@keras.saving.register_keras_serializable("marrowbook")
class QuaternionDense(_QuaternionLayer):
    """A dense layer of ``units`` quaternions, with the activation applied to each part."""

    def __init__(self, units: int, activation: Any = None, **kwargs: Any) -> None:
        super().__init__(units, (), activation, **kwargs)

    def call(self, inputs: Any) -> Any:
        return self._finish(ops.matmul(inputs, hamilton_matrix(self.kernel)))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.width}


@keras.saving.register_keras_serializable("marrowbook")
class QuaternionConv2D(_QuaternionLayer):
    """A convolution with ``filters`` quaternion filters, and so ``4 * filters`` real outputs.

    The arguments mean what they do in ``keras.layers.Conv2D``, with channels last.
    """

    def __init__(
        self,
        filters: int,
        kernel_size: int | tuple[int, int],
        strides: int | tuple[int, int] = 1,
        padding: str = "valid",
        activation: Any = None,
        **kwargs: Any,
    ) -> None:
        window = tuple(np.broadcast_to(kernel_size, 2).tolist())
        super().__init__(filters, window, activation, **kwargs)
        self.strides, self.padding = strides, padding

    def call(self, inputs: Any) -> Any:
        kernel = hamilton_matrix(self.kernel)
        return self._finish(ops.conv(inputs, kernel, self.strides, self.padding, "channels_last"))

    def get_config(self) -> dict[str, Any]:
        own = {"filters": self.width, "kernel_size": self.window, "strides": self.strides}
        return super().get_config() | own | {"padding": self.padding}


@keras.saving.register_keras_serializable("marrowbook")
class Bias(layers.Layer):
    """A convolution's bias, as a layer of its own."""

    def build(self, input_shape: tuple[int, ...]) -> None:
        self.bias = self.add_weight(shape=input_shape[-1:], initializer="zeros", name="bias")

    def call(self, inputs: Any) -> Any:
        return inputs + self.bias


def encode(images: Any, encoding: str) -> Any:
    """Turn RGB values from 0 to 255 into a network's input channels.

    "rgb" and "hsv" have three channels, with hue in radians. "rgb4" is the quaternion of
    equation 6, and "hsv4" that of equation 7.
    """
    if encoding not in ENCODINGS:
        raise ValueError(f"encoding must be one of {ENCODINGS}, not {encoding!r}.")
    rgb = ops.cast(images, "float32") / 255
    if encoding == "rgb":
        return rgb
    if encoding == "rgb4":
        return ops.concatenate([ops.zeros_like(rgb[..., :1]), rgb], axis=-1)
    turn, s, v = ops.unstack(ops.image.rgb_to_hsv(rgb, "channels_last"), 3, axis=-1)
    h = 2 * np.pi * turn
    if encoding == "hsv":
        return ops.stack([h, s, v], axis=-1)
    cos, sin = ops.cos(h), ops.sin(h)
    return ops.stack([s * cos, s * sin, v * cos, v * sin], axis=-1)


def granero_network(
    quaternion: bool,
    encoding: str,
    size: int = 100,
    widths: tuple[int, ...] = (32, 64, 128),
    classes: int = 2,
    dropout: float = 0.0,
    normalize: bool = False,
) -> keras.Model:
    """Three convolutions with pooling and a real dense layer.

    ``widths`` count real channels. ``normalize`` adds batch normalization, which the paper lacks.
    """
    smallest = 3 * 2 ** len(widths) - 2
    if size < smallest:
        raise ValueError(f"This network needs a size of at least {smallest}, not {size}.")
    # Two savings that change no value. Pooling drops odd rows, so the last few pixels never reach
    # the output. And bias and ReLU give the same after pooling, from a quarter of the work.
    used = size - (size - smallest) % 2 ** len(widths)
    images = keras.Input((size, size, 3))
    x = encode(images[:, :used, :used], encoding)
    x = batch_norm()(x) if normalize else x
    for width in widths:
        kind, filters = (QuaternionConv2D, width // 4) if quaternion else (layers.Conv2D, width)
        x = layers.MaxPooling2D()(kind(filters, 3, use_bias=False)(x))
        x = layers.ReLU()((batch_norm() if normalize else Bias())(x))
    x = layers.Dropout(dropout)(layers.Flatten()(x))
    return keras.Model(images, layers.Dense(1 if classes == 2 else classes)(x))


class GraneroCNN(ImageClassifier):
    """The paper's small network, with real or with quaternion convolutions.

    See :func:`granero_network`, :func:`encode` and :class:`helpers.cnn.ImageClassifier` for the
    parameters.
    """

    def __init__(
        self,
        quaternion: bool = True,
        encoding: str = "hsv4",
        widths: tuple[int, ...] = (32, 64, 128),
        dropout: float = 0.2,
        normalize: bool = True,
        size: int = 46,
        crop: float | None = None,
        balance: bool = True,
        augmentation: str = "jitter",
        epochs: int = 40,
        batch_size: int = 32,
        learning_rate: float = 3e-3,
        anneal: bool = True,
        random_state: int | None = 0,
    ) -> None:
        self.quaternion = quaternion
        self.encoding = encoding
        self.widths = widths
        self.dropout = dropout
        self.normalize = normalize
        self.size = size
        self.crop = crop
        self.balance = balance
        self.augmentation = augmentation
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.anneal = anneal
        self.random_state = random_state

    def _architecture(self) -> tuple[Callable[..., keras.Model], dict[str, Any]]:
        names = ("quaternion", "encoding", "size", "dropout", "normalize")
        shape = {name: getattr(self, name) for name in names}
        return granero_network, shape | {
            "widths": tuple(self.widths),
            "classes": len(self.classes_),
        }
