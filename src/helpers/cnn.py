"""What the convolutional methods share, and a plain network to hold them against."""

from collections.abc import Callable, Iterator
from typing import Any

import keras
import numpy as np
from keras import layers

from helpers.images import Images, fit_crop, resize
from helpers.networks import augment
from helpers.networks.training import NeuralClassifier

AUGMENTATIONS = ("none", "flips", "turns", "jitter")


def white_balance(images: np.ndarray) -> np.ndarray:
    """Scale each image's channels, in place, so that its bare glass is white."""
    for image in images:
        glass = np.percentile(image[::2, ::2], 98, axis=(0, 1))
        image[:] = np.minimum(image * (250 / np.maximum(glass, 1)), 255)
    return images


def batch_norm(**options: Any) -> layers.BatchNormalization:
    """Batch normalization whose running statistics are usable after a few dozen steps."""
    quick = {"momentum": 0.9, "moving_variance_initializer": "zeros"}
    return layers.BatchNormalization(**options | quick)


def compact_encoder(size: int, width: int) -> keras.Sequential:
    """Seven normalized convolutions, averaged over the image into ``8 * width`` features."""
    stack = [keras.Input((size, size, 3)), layers.Rescaling(1 / 64, offset=-2)]
    for multiple, stride in ((1, 2), (1, 1), (2, 2), (2, 1), (4, 2), (4, 1), (8, 2)):
        convolution = layers.Conv2D(multiple * width, 3, stride, "same", use_bias=False)
        stack += [convolution, batch_norm(), layers.ReLU()]
    return keras.Sequential([*stack, layers.GlobalAveragePooling2D()])


def softmax_network(
    encoder: Callable[[int, int], keras.Model], size: int, width: int, classes: int
) -> keras.Model:
    """An encoder followed by one logit for each class."""
    return keras.Sequential(
        [keras.Input((size, size, 3)), encoder(size, width), layers.Dense(classes)]
    )


class ImageClassifier(NeuralClassifier):
    """A network that looks at pixels.

    Subclasses take these parameters. ``size``: side of the network's input, in pixels. ``crop``:
    share of the frame to keep, fitted to the training images if None. ``balance``: whether to
    white-balance each image. ``augmentation``: "none", "flips", "turns" (flips and quarter turns)
    or "jitter" (any angle, with small changes of size and stain). With the last two, a prediction
    averages the image's eight symmetries.
    """

    size: int
    crop: float | None
    balance: bool
    augmentation: str
    radii = 2.0

    def _fit_inputs(self, images: Images) -> np.ndarray:
        if self.augmentation not in AUGMENTATIONS:
            raise ValueError(f"augmentation must be one of {AUGMENTATIONS}.")
        self.crop_ = fit_crop(images, self.radii) if self.crop is None else self.crop
        return self._inputs(images)

    def _inputs(self, images: Images) -> np.ndarray:
        inputs = resize(images, self.size, self.crop_)
        return white_balance(inputs) if self.balance else inputs

    def _augment(self, inputs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self.augmentation == "none":
            return inputs
        if self.augmentation == "jitter":
            return augment.jitter(inputs, rng)
        return augment.flip(inputs, rng, turns=self.augmentation == "turns")

    def _views(self, inputs: np.ndarray) -> Iterator[np.ndarray]:
        if self.augmentation in ("turns", "jitter"):
            return augment.symmetries(inputs)
        return iter([inputs])


class SoftmaxCNN(ImageClassifier):
    """A plain convolutional classifier.

    ``encoder(size, width)`` builds the layers before the logits. See :class:`ImageClassifier` for
    the other parameters.
    """

    def __init__(
        self,
        encoder: Callable[[int, int], keras.Model] = compact_encoder,
        size: int = 64,
        width: int = 24,
        crop: float | None = None,
        balance: bool = True,
        augmentation: str = "jitter",
        epochs: int = 40,
        batch_size: int = 32,
        learning_rate: float = 3e-3,
        anneal: bool = True,
        random_state: int | None = 0,
    ) -> None:
        self.encoder = encoder
        self.size = size
        self.width = width
        self.crop = crop
        self.balance = balance
        self.augmentation = augmentation
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.anneal = anneal
        self.random_state = random_state

    def embed(self, images: Images) -> np.ndarray:
        """Return the encoder's features, one row for each image."""
        inputs = self._inputs(images)
        with self.loaded() as graph:
            encoder = graph.model.layers[0]
            return np.mean([encoder.predict(v, verbose=0) for v in self._views(inputs)], axis=0)

    def _architecture(self) -> tuple[Callable[..., keras.Model], dict[str, Any]]:
        shape = {"encoder": self.encoder, "size": self.size, "width": self.width}
        return softmax_network, shape | {"classes": len(self.classes_)}
