"""The cost of quaternion layers, and of a sweep of trials against a plain Keras script."""

import os
import sys
import tempfile
import time

import numpy as np

from helpers import data, splits, trials
from helpers.methods import METHODS
from helpers.quaternion import QuaternionConv2D, encode

import keras  # isort: skip
import tensorflow as tf  # isort: skip


def layer_costs():
    """Forward, backward and update at batch 32, for the paper's three convolutions."""
    for side, channels, width in [(100, 4, 32), (49, 32, 64), (23, 64, 128)]:
        x, steps = tf.random.normal((32, side, side, channels)), []
        for layer in (keras.layers.Conv2D(width, 3), QuaternionConv2D(width // 4, 3)):
            model = keras.Sequential(
                [keras.Input(x.shape[1:]), layer, keras.layers.GlobalAveragePooling2D()]
            )
            model.compile("adam", "mse", jit_compile=False)
            steps.append(model.train_on_batch)
        times = np.zeros((30, 2))
        for i, j in np.ndindex(times.shape):
            start = time.perf_counter()
            steps[j](x, tf.zeros((32, width)))
            times[i, j] = time.perf_counter() - start
        real, ours = 1000 * np.median(times, axis=0)
        print(
            f"{channels} to {width} channels: real {real:.1f} ms, "
            f"quaternion {ours:.1f} ms; {ours / real:.2f}x"
        )


def plain_script(cells, runs, size, epochs):
    images, targets = cells.images(size), np.unique(cells.labels, return_inverse=True)[1]
    for quaternion, encoding in [(False, "rgb"), (True, "hsv4")]:
        x = np.asarray(encode(images, encoding))
        for train, test in runs:
            stack = [keras.Input(x.shape[1:]), keras.layers.RandomFlip()]
            for width in (32, 64, 128):
                kind, filters = (
                    (QuaternionConv2D, width // 4) if quaternion else (keras.layers.Conv2D, width)
                )
                stack += [kind(filters, 3, activation="relu"), keras.layers.MaxPooling2D()]
            model = keras.Sequential([*stack, keras.layers.Flatten(), keras.layers.Dense(1)])
            model.compile("adam", keras.losses.BinaryCrossentropy(from_logits=True))
            model.fit(x[train], targets[train], batch_size=32, epochs=epochs, verbose=0)
            model.predict(x[test], verbose=0)


def sweep(size, epochs, repeats):
    """Real and quaternion networks at five test shares. Ours includes starting its workers."""
    cells = data.load_task("mll", "blast", per_class=130)
    shares = np.repeat([0.1, 0.2, 0.3, 0.4, 0.5], repeats)
    runs = [splits.partition(cells, [1 - share, share], i) for i, share in enumerate(shares)]
    models = {
        n: METHODS[n](paper=True, size=size, epochs=epochs) for n in ("real-cnn", "quaternion-cnn")
    }
    with tempfile.TemporaryDirectory() as os.environ["MARROWBOOK_CACHE"]:
        start = time.perf_counter()
        trials.run(models, cells, runs)
        middle = time.perf_counter()
    plain_script(cells, runs, size, epochs)
    fast, slow = middle - start, time.perf_counter() - middle
    print(
        f"{2 * len(runs)} trials, {size} px, {epochs} epochs: "
        f"ours {fast:.0f} s, plain {slow:.0f} s; {slow / fast:.1f}x"
    )


if __name__ == "__main__":
    layer_costs()
    sweep(*map(int, sys.argv[1:] or (50, 40, 1)))
