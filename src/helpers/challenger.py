"""The book's own method: a small residual network, and the SVM of chapter 3 as a second opinion."""

from collections.abc import Callable, Iterator
from typing import Any, Self

import keras
import numpy as np
import pandas as pd
import tensorflow as tf
from keras import layers
from scipy.special import softmax

from helpers.classifier import Measuring
from helpers.cnn import SoftmaxCNN
from helpers.feature_models import FeatureClassifier
from helpers.images import Images
from helpers.networks.augment import move, symmetries
from helpers.networks.muon import Muon
from helpers.networks.optimizers import SGD
from helpers.networks.training import Loss

SMOOTHING = 0.1
# Without a number of epochs, training shows the network about this many images.
IMAGES_SHOWN, FEWEST_EPOCHS, MOST_EPOCHS = 360_000, 10, 80
# Powers of a class's size: by which its cells are shown less often, and its odds are lowered.
RARE_SHOWN, RARE_ODDS = 0.5, 0.2


class FusedNormalization(layers.BatchNormalization):
    """Batch normalization in one TensorFlow kernel, which takes a quarter off a training step."""

    def call(self, inputs: tf.Tensor, training: bool = False) -> tf.Tensor:
        weights = self.gamma, self.beta, self.moving_mean, self.moving_variance
        outputs, mean, variance = tf.compat.v1.nn.fused_batch_norm(
            inputs,
            *(weight.value for weight in weights),
            epsilon=self.epsilon,
            is_training=bool(training),
            exponential_avg_factor=1 - self.momentum,
        )
        if training:
            self.moving_mean.assign(mean)
            self.moving_variance.assign(variance)
        return outputs


def residual_encoder(size: int, width: int) -> keras.Model:
    """Patches of 4×4 pixels, then three stages of convolutions, averaged into ``4 * width`` values.

    Starting from patches lets the network see single granules at the cost of a small image.
    """

    def convolve(x: tf.Tensor, filters: int, kernel: int = 3, stride: int = 1) -> tf.Tensor:
        x = layers.Conv2D(filters, kernel, stride, "same", use_bias=False)(x)
        normalize = FusedNormalization(momentum=0.9, moving_variance_initializer="zeros")
        return layers.ReLU()(normalize(x))

    pixels = keras.Input((size, size, 3))
    x = layers.Rescaling(1 / 64, offset=-2)(pixels)
    for multiple, kernel, stride, blocks in ((1, 4, 4, 1), (2, 3, 2, 2), (4, 3, 2, 1)):
        x = convolve(x, multiple * width, kernel, stride)
        for _ in range(blocks):
            x = x + convolve(x, multiple * width)
    return keras.Model(pixels, layers.GlobalAveragePooling2D()(x))


def smoothed_cross_entropy(model: keras.Model, logits: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
    """Cross-entropy against labels that allow for a little doubt."""
    classes = logits.shape[-1]
    wanted = (1 - SMOOTHING) * tf.one_hot(targets, classes) + SMOOTHING / classes
    return tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(wanted, logits))


class Challenger(SoftmaxCNN, Measuring):
    """Our entry in the comparison. See :class:`helpers.cnn.SoftmaxCNN` for most parameters.

    Parameters
    ----------
    epochs
        If None, as many as show the network 360,000 images, but from 10 to 80.
    optimizer
        "muon", "adam" or "sgd".
    vote
        Weight of the SVM's log-probabilities beside the network's. With 0, no SVM is fitted.
    favour_rare
        Whether to show the cells of small classes more often, and to name those classes on a
        little less evidence.
    """

    radii = 1.8  # a tighter crop than the other networks have, for more pixels on the cell
    favour_rare = False  # what a model that was saved without this parameter had

    def __init__(
        self,
        encoder: Callable[[int, int], keras.Model] = residual_encoder,
        size: int = 112,
        width: int = 32,
        crop: float | None = None,
        balance: bool = False,
        augmentation: str = "jitter",
        epochs: int | None = None,
        batch_size: int = 64,
        learning_rate: float = 3e-3,
        anneal: bool = True,
        optimizer: str = "muon",
        vote: float = 0.3,
        random_state: int | None = 0,
        favour_rare: bool = True,
    ) -> None:
        self.encoder = encoder
        self.size = size
        self.width = width
        self.crop = crop
        self.balance = balance
        self.augmentation = augmentation
        self.epochs = epochs  # type: ignore[assignment]
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.anneal = anneal
        self.optimizer = optimizer
        self.vote = vote
        self.random_state = random_state
        self.favour_rare = favour_rare

    def measurement(self) -> Callable[[Images], pd.DataFrame]:
        return FeatureClassifier().measurement()

    def _train(self, images: Images, targets: np.ndarray, *rest: Any) -> list[Self]:
        self.svm_ = FeatureClassifier().fit(images, targets) if self.vote else None
        self.counts_ = np.bincount(targets)
        return super()._train(images, targets, *rest)

    def _predict_proba(self, images: Images) -> np.ndarray:
        logits = self._outputs(self._inputs(images))
        if self.svm_ is not None:
            logits = logits + self.vote * np.log(self.svm_.predict_proba(images))
        if self.favour_rare:
            logits = logits - RARE_ODDS * np.log(self.counts_)
        return softmax(logits, axis=1)

    def _batches(self, targets: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        batches = super()._batches(targets, rng)
        if not self.favour_rare:
            return batches
        # Evenly spaced draws, so that each cell comes as often as it should, to within one.
        ends = np.cumsum(np.bincount(targets)[targets] ** -RARE_SHOWN)
        draws = (np.arange(batches.size) + rng.random()) * ends[-1] / batches.size
        return rng.permutation(np.searchsorted(ends[:-1], draws)).reshape(batches.shape)

    def _views(self, inputs: np.ndarray) -> Iterator[np.ndarray]:
        if self.augmentation != "jitter":
            return super()._views(inputs)
        # Turning softens an image. The network trained on turned ones, so it is shown no other.
        return symmetries(np.stack([move(image, 22.5) for image in inputs]))

    def _epochs(self, cells: int) -> int:
        fitting = int(np.clip(IMAGES_SHOWN // cells, FEWEST_EPOCHS, MOST_EPOCHS))
        return fitting if self.epochs is None else self.epochs

    def _optimizer(self) -> type[SGD]:
        return Muon if self.optimizer == "muon" else super()._optimizer()

    def _loss(self) -> Loss:
        return smoothed_cross_entropy
