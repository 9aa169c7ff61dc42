"""Xception and ResNet-50 as encoders of cell images, for :class:`helpers.cnn.SoftmaxCNN`."""

import keras
import numpy as np
from keras import layers

from helpers.networks.backbones import copy_weights, lean, stock_backbone

RESNET_WEIGHTS = "timm/resnet50.a1_in1k"


def _on_pixels(body: keras.Model, scale: object = 1 / 127.5, offset: object = -1) -> keras.Model:
    pixels = keras.Input(body.input.shape[1:])
    return keras.Sequential([pixels, layers.Rescaling(scale, offset), body])


def _pretrained(stock: keras.Model, width: float) -> keras.Model:
    if width != 1:
        raise ValueError("ImageNet weights need width=1.")
    body = lean(stock)
    copy_weights(stock, body)
    return body


def xception(size: int, width: float) -> keras.Model:
    """Xception from scratch."""
    return _on_pixels(lean(stock_backbone("xception", size), width))


def resnet50(size: int, width: float) -> keras.Model:
    """ResNet-50 from scratch."""
    return _on_pixels(lean(stock_backbone("resnet50", size), width))


def xception_imagenet(size: int, width: float) -> keras.Model:
    """Xception with the ImageNet weights that Keras downloads."""
    return _on_pixels(_pretrained(stock_backbone("xception", size, "imagenet"), width))


def resnet50_imagenet(size: int, width: float) -> keras.Model:
    """ResNet-50 with timm's ImageNet weights, downloaded from huggingface.co.

    Keras and PyTorch pad alike only on maps of odd size, so ``size`` is best 33, 65, 97, ...
    """
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    tensors = load_file(hf_hub_download(RESNET_WEIGHTS, "model.safetensors"))
    stock = keras.models.clone_model(stock_backbone("resnet50", size), clone_function=_as_in_timm)
    for layer in stock.layers:
        if isinstance(layer, layers.Conv2D):
            layer.set_weights([tensors[f"{_timm_name(layer.name)}.weight"].transpose(2, 3, 1, 0)])
        elif isinstance(layer, layers.BatchNormalization):
            parts = ("weight", "bias", "running_mean", "running_var")
            layer.set_weights([tensors[f"{_timm_name(layer.name)}.{part}"] for part in parts])
    mean, spread = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
    return _on_pixels(_pretrained(stock, width), list(1 / 255 / spread), list(-mean / spread))


def _as_in_timm(layer: layers.Layer) -> layers.Layer:
    """timm's convolutions have no bias, and a block strides in its second one, not its first."""
    config = layer.get_config()
    if isinstance(layer, layers.Conv2D):
        config["use_bias"] = False
        if layer.name[4] in "345" and layer.name[5:] in ("_block1_1_conv", "_block1_2_conv"):
            config["strides"] = 2 if layer.name.endswith("2_conv") else 1
    return type(layer).from_config(config)


def _timm_name(name: str) -> str:
    """Keras's "conv3_block1_2_bn" is timm's "layer2.0.bn2"."""
    stage, *place, kind = name.split("_")
    if not place:
        return f"{kind}1"
    block = f"layer{int(stage[4:]) - 1}.{int(place[0][5:]) - 1}"
    return (
        f"{block}.downsample.{int(kind == 'bn')}"
        if place[1] == "0"
        else f"{block}.{kind}{place[1]}"
    )
