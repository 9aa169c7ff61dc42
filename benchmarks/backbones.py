"""Training speed of Xception and ResNet-50 on the 12×12 embedding, on one core.

Stock Keras is tried with and without oneDNN and XLA. Each setting needs a process of its own.
"""

import os
import subprocess
import sys
import time

import numpy as np

BATCH, STEPS, CLASSES = 32, 8, 21


def samples_a_second(name, setting):
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    from helpers import embedding  # isort: skip
    from helpers.networks import backbones  # isort: skip
    from helpers.networks import optimizers  # isort: skip
    from helpers.networks import training  # isort: skip
    import keras
    import tensorflow as tf

    rng = np.random.default_rng(0)
    x, y = rng.random((BATCH, 12, 12, 3), np.float32), rng.integers(CLASSES, size=BATCH)
    if setting == "ours":
        model = embedding.embedding_network(name, 1.0, CLASSES)
        graph, rate = (
            training.Graph(model, training.cross_entropy, optimizers.SGD),
            tf.constant(1e-3),
        )

        def step():
            graph.step(x, y, rate, rate).numpy()
    else:
        model = keras.Sequential([backbones.stock_backbone(name, 12), keras.layers.Dense(CLASSES)])
        loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
        model.compile(keras.optimizers.SGD(1e-3), loss, jit_compile="XLA" in setting)

        def step():
            model.train_on_batch(x, y)

    times = []
    for _ in range(STEPS):
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return BATCH / np.median(times[2:])


def main():
    for name in ("xception", "resnet50"):
        speeds = {}
        for setting in ("ours", "plain", "oneDNN", "XLA"):
            switch = (
                {} if setting == "ours" else {"TF_ENABLE_ONEDNN_OPTS": str(int("DNN" in setting))}
            )
            command = [sys.executable, __file__, name, setting]
            output = subprocess.run(
                command, env=os.environ | switch, capture_output=True, check=True
            )
            speeds[setting] = float(output.stdout)
        row = ", ".join(f"{setting} {speed:.0f}" for setting, speed in speeds.items())
        print(
            f"{name}, samples/s: {row}; {speeds.pop('ours') / max(speeds.values()):.1f}x",
            flush=True,
        )


if __name__ == "__main__":
    print(samples_a_second(*sys.argv[1:])) if sys.argv[1:] else main()
