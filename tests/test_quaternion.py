import colorsys

import numpy as np
import pytest
import quaternion as peer

from helpers.quaternion import QuaternionConv2D, QuaternionDense, encode, granero_network  # isort: skip
import keras


def written_out(p, q):
    """Equation 5, on arrays whose last axis holds the four parts."""
    (a, b, c, d), (e, f, g, h) = np.moveaxis(p, -1, 0), np.moveaxis(q, -1, 0)
    parts = [
        a * e - b * f - c * g - d * h,
        a * f + b * e + c * h - d * g,
        a * g - b * h + c * e + d * f,
        a * h + b * g - c * f + d * e,
    ]
    return np.stack(parts, axis=-1)


def by_library(p, q):
    return peer.as_float_array(peer.as_quat_array(p) * peer.as_quat_array(q))


def quaternions(channels):
    return np.asarray(channels).reshape(*channels.shape[:-1], 4, -1).swapaxes(-1, -2)


@pytest.mark.parametrize("product", [written_out, by_library])
def test_layers_compute_the_hamilton_product(product):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1, 4, 5, 8)).astype(np.float32)
    conv, dense = QuaternionConv2D(3, (2, 3)), QuaternionDense(3)
    conv.build(x.shape)
    conv.bias.assign(rng.normal(size=12))
    weights, found = np.moveaxis(conv.kernel.numpy(), 0, -1), quaternions(conv(x))[0]
    for row, column in np.ndindex(3, 3):
        window = quaternions(x)[0, row : row + 2, column : column + 3, :, None]
        expected = product(weights, window).sum(axis=(0, 1, 2)) + quaternions(conv.bias.numpy())
        assert np.allclose(found[row, column], expected, atol=1e-5)
    found = quaternions(dense(x[0, 0]))
    expected = product(np.moveaxis(dense.kernel.numpy(), 0, -1), quaternions(x[0, 0])[:, :, None])
    assert np.allclose(found, expected.sum(axis=1), atol=1e-5)


def test_weight_counts_are_the_papers():
    for model, expected in [
        (granero_network(False, "rgb"), [896, 18_496, 73_856, 12_801]),
        (granero_network(True, "hsv4"), [320, 4_672, 18_560, 12_801]),
    ]:
        sizes = [np.size(weights) for weights in model.get_weights()]
        assert np.add(sizes[::2], sizes[1::2]).tolist() == expected


@pytest.mark.parametrize("size", [22, 50, 100])
@pytest.mark.parametrize(("kind", "share"), [(keras.layers.Conv2D, 1), (QuaternionConv2D, 4)])
def test_the_network_equals_the_papers_plain_stack(size, kind, share):
    rng, stack = np.random.default_rng(0), [keras.Input((size, size, 4))]
    for width in (32, 64, 128):
        stack += [kind(width // share, 3, activation="relu"), keras.layers.MaxPooling2D()]
    plain = keras.Sequential([*stack, keras.layers.Flatten(), keras.layers.Dense(1)])
    ours = granero_network(share == 4, "hsv4", size)
    for model in (plain, ours):
        weights = np.random.default_rng(1)
        model.set_weights([weights.normal(0, 0.1, w.shape) for w in model.get_weights()])
    images = rng.integers(256, size=(2, size, size, 3)).astype(np.float32)
    assert np.allclose(ours(images), plain(encode(images, "hsv4")), atol=1e-4)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_layers_survive_saving(tmp_path):
    conv = QuaternionConv2D(2, 3, strides=2, padding="same", activation="relu")
    model = keras.Sequential([keras.Input((6, 6, 4)), conv, QuaternionDense(3, "tanh")])
    model.save(tmp_path / "model.keras")
    x = np.random.default_rng(0).normal(size=(2, 6, 6, 4))
    assert np.array_equal(keras.saving.load_model(tmp_path / "model.keras")(x), model(x))


def test_three_channels_are_refused():
    with pytest.raises(ValueError, match="multiple of 4"):
        QuaternionConv2D(2, 3)(np.zeros((1, 5, 5, 3)))


def test_encodings_follow_equations_6_and_7():
    pixels = np.random.default_rng(0).integers(256, size=(1, 1, 50, 3), dtype=np.uint8)
    turn, s, v = np.transpose([colorsys.rgb_to_hsv(*pixel / 255) for pixel in pixels[0, 0]])
    h = 2 * np.pi * turn
    expected = {
        "rgb4": [0 * h, *pixels[0, 0].T / 255],
        "hsv": [h, s, v],
        "hsv4": [s * np.cos(h), s * np.sin(h), v * np.cos(h), v * np.sin(h)],
    }
    for name, channels in expected.items():
        assert np.allclose(np.transpose(encode(pixels, name)[0, 0]), channels, atol=1e-4)
