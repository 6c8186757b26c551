"""Converts Keras networks: keras_models.py FOLDER [NAME...]

They have real architectures and seeded random weights, so they serve for speed and for agreement
with LiteRT, not for accuracy.
"""

import sys
from pathlib import Path
from typing import Any

import keras
import numpy as np
import skimage.data
import skimage.transform
import tensorflow as tf

PICTURES = [
    skimage.data.astronaut(),
    skimage.data.chelsea(),
    skimage.data.coffee(),
    skimage.data.rocket(),
]


def pictures(shape: tuple[int, ...]) -> Any:
    return np.stack([skimage.transform.resize(p, shape) * 2 - 1 for p in PICTURES]).astype("f")


def image_network(make: Any, size: int, **options: Any) -> tuple[keras.Model, Any]:
    model = make(weights=None, input_shape=(size, size, 3), **options)
    samples = pictures((size, size, 3))
    for layer in model.layers:  # Untrained statistics would shrink every activation to zero.
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
    model(samples, training=True)
    return model, samples


def encoder(
    tokens: int = 128, width: int = 384, heads: int = 12, layers: int = 2
) -> tuple[keras.Model, Any]:
    L = keras.layers
    x = given = keras.Input((tokens, width))
    for _ in range(layers):
        x = L.LayerNormalization()(x + L.MultiHeadAttention(heads, width // heads)(x, x))
        x = L.LayerNormalization()(x + L.Dense(width)(L.Dense(4 * width, activation="gelu")(x)))
    return keras.Model(given, x), np.random.default_rng(0).normal(size=(4, tokens, width)).astype(
        "f"
    )


def convert(model: keras.Model, samples: Any, kind: str) -> bytes:
    given = keras.Input(batch_shape=(1, *samples.shape[1:]))
    converter = tf.lite.TFLiteConverter.from_keras_model(keras.Model(given, model(given)))
    if kind != "f32":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if kind == "int8":
        converter.representative_dataset = lambda: ([s[None]] for s in samples)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = tf.int8
    return converter.convert()


A = keras.applications
NETWORKS: dict[str, tuple[Any, str]] = {
    "mobilenet_v2": (
        lambda: image_network(A.MobileNetV2, 224, classifier_activation=None),
        "int8 f32 dynamic",
    ),
    "mobilenet_v3_small": (
        lambda: image_network(
            A.MobileNetV3Small,
            224,
            include_preprocessing=False,
            dropout_rate=0,
            classifier_activation=None,
        ),
        "int8",
    ),
    "efficientnet_b0": (
        lambda: image_network(A.EfficientNetB0, 224, classifier_activation=None),
        "int8",
    ),
    "encoder": (encoder, "int8 dynamic f32"),
}


def main() -> None:
    out = Path(sys.argv[1])
    out.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[2:] or NETWORKS:
        make, kinds = NETWORKS[name]
        keras.utils.set_random_seed(0)
        model, samples = make()
        for kind in kinds.split():
            (out / f"{name}_{kind}.tflite").write_bytes(convert(model, samples, kind))


if __name__ == "__main__":
    main()
