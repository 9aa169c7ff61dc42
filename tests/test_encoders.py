"""timm's ResNet-50 in Keras, against the network written out from timm's own names."""

import huggingface_hub
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from safetensors.numpy import save_file

from helpers.networks import encoders


def plain_resnet50(x, tensor):
    """``tensor(name, shape)`` gives a weight in PyTorch's layout. ``x`` has its channels last."""

    def windows(x, side, stride, fill=0.0):
        padded = np.pad(x, [(side // 2,) * 2] * 2 + [(0, 0)], constant_values=fill)
        return sliding_window_view(padded, (side, side), (0, 1))[::stride, ::stride]

    def unit(x, conv, norm, filters, side, stride=1):
        weight = tensor(f"{conv}.weight", (filters, x.shape[2], side, side))
        x = np.tensordot(windows(x, side, stride), weight, [(2, 3, 4), (1, 2, 3)])
        scale, shift, mean, variance = (
            tensor(f"{norm}.{part}", (filters,))
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        return (x - mean) / np.sqrt(variance + 1e-5) * scale + shift

    x = (x / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    x = windows(unit(x, "conv1", "bn1", 64, 7, 2).clip(0), 3, 2, -np.inf).max(axis=(3, 4))
    for stage, blocks in enumerate((3, 4, 6, 3)):
        for block in range(blocks):
            at, width = f"layer{stage + 1}.{block}.", 64 * 2**stage
            stride = 2 if stage and not block else 1
            y = unit(x, at + "conv1", at + "bn1", width, 1).clip(0)
            y = unit(y, at + "conv2", at + "bn2", width, 3, stride).clip(0)
            y = unit(y, at + "conv3", at + "bn3", 4 * width, 1)
            if not block:
                x = unit(x, at + "downsample.0", at + "downsample.1", 4 * width, 1, stride)
            x = (x + y).clip(0)
    return x.mean(axis=(0, 1))


def test_timm_weights_land_in_the_right_layers(drawn, tmp_path, monkeypatch):
    rng, tensors = np.random.default_rng(0), {}

    def tensor(name, shape):
        if len(shape) == 4:
            values = rng.standard_normal(shape, np.float32) / np.sqrt(np.prod(shape[1:]))
        else:
            values = rng.uniform(0.6, 1.4, shape) - name.endswith(("bias", "mean"))
        return tensors.setdefault(name, np.float32(values))

    image = drawn[:1].images(33)
    expected = plain_resnet50(image[0], tensor)
    assert sum(t.size for name, t in tensors.items() if "running" not in name) == 23_508_032
    save_file(tensors, tmp_path / "weights")
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *_: tmp_path / "weights")
    found = encoders.resnet50_imagenet(33, 1)(np.float32(image))[0]
    assert np.linalg.norm(found - expected) < 1e-3 * np.linalg.norm(expected)
