"""DINOv2-small (Oquab et al. 2023), a vision transformer, in NumPy. It needs the `semantic` extra."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, dot, f32
from ...core.extras import require
from ...core.memo import Memo
from ...core.progress import Progress, silent
from ...core.threads import in_parallel
from ...errors import Jigsaw3DError, first_line

PATCH, CHANNELS = 14, 384
"""The side of a token in pixels, and the length of its features."""
_LAYERS, _HEADS, _TRAINED_GRID = 12, 6, 37
_WEIGHTS = "model.safetensors"
_MEAN, _DEVIATION = f32([0.485, 0.456, 0.406]), f32([0.229, 0.224, 0.225])
_GELU = (0.7975079, 0.03700565, -0.00035152)
"""erf(x / √2) is within 5e-5 of the tanh of this odd polynomial, which NumPy computes many times as fast."""
_ROWS, _GELU_ROWS = 400, 32
"""Tokens are worked on at most this many at a time, so that they stay in the cache."""
_loaded = Memo(capacity=1)

Linear = tuple[Array, Array]  # (in, out), (out,)


class _Layer(NamedTuple):
    into_attention: Linear
    """To queries, keys and values."""
    out_of_attention: Linear
    into_mlp: Linear
    out_of_mlp: Linear

    def apply(self, tokens: Array) -> None:  # (N, C), in place
        """In chunks of rows, which are spread over threads."""
        chunks = np.array_split(tokens, 2 * -(-len(tokens) // (2 * _ROWS)))
        projected = np.vstack(in_parallel(lambda own: _linear(_normalised(own), self.into_attention), chunks))
        queries, keys, values = projected.reshape(len(tokens), 3, _HEADS, -1).transpose(1, 2, 0, 3)

        def update(chunk: tuple[Array, Array]) -> None:
            own, own_queries = chunk
            own += _linear(_attention(own_queries, keys, values), self.out_of_attention)
            own += _linear(_doubled_gelu(_linear(_normalised(own), self.into_mlp)), self.out_of_mlp)

        in_parallel(update, zip(chunks, np.array_split(queries, len(chunks), axis=1), strict=True))


@dataclass(frozen=True, eq=False)
class Dinov2:
    """Each layer norm's gain and bias, and each layer scale, are folded into the linear map beside it."""

    embedding: Linear
    class_token: Array  # (1, C)
    positions: Array  # (37, 37, C)
    layers: list[_Layer]
    norm: tuple[Array, Array]  # (C,) gain and bias

    def features(self, image: Array, kept: Array | None = None) -> Array:  # (14h, 14w, 3) sRGB, (h, w) -> (h, w, C)
        """The last layer's patch tokens. Those not `kept` are left out of the sequence, to save time, and are zero."""
        rows, columns = (side // PATCH for side in image.shape[:2])
        kept = np.ones((rows, columns), bool) if kept is None else kept
        patches = f32((image - _MEAN) / _DEVIATION).reshape(rows, PATCH, columns, PATCH, 3).transpose(0, 2, 4, 1, 3)
        positions = _bicubic(columns) @ np.tensordot(_bicubic(rows), self.positions, 1)
        tokens = _linear(patches[kept].reshape(-1, 3 * PATCH**2), self.embedding) + positions[kept]
        tokens = np.vstack([self.class_token, tokens])
        for layer in self.layers:
            layer.apply(tokens)
        features = np.zeros((rows, columns, CHANNELS), np.float32)
        features[kept] = _normalised(tokens[1:]) * self.norm[0] + self.norm[1]
        return features


def load_dinov2(source: str | None = None, progress: Progress = silent) -> Dinov2:
    """From a folder or a hub id; by default from the hub, at a pinned revision. A process loads it once."""
    require("--semantic", "semantic", ["huggingface_hub", "safetensors"])
    from ...core.hub import DINOV2, download, locate

    files = locate(source or DINOV2, _weights_among, "--semantic-model")
    download([files], progress)
    path = files.fetch(_WEIGHTS)
    return _loaded.get((path.resolve(), path.stat().st_mtime_ns), lambda: _read(path))


def _weights_among(listing: Collection[str]) -> list[str]:
    if _WEIGHTS not in listing:
        raise LookupError(f"has no {_WEIGHTS}; give a copy of facebook/dinov2-small")
    return [_WEIGHTS]


def _read(path: Path) -> Dinov2:
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    try:
        return _folded({name: f32(tensor) for name, tensor in load_file(path).items()})
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise Jigsaw3DError(f"{path}: does not hold DINOv2-small's weights ({first_line(error)})") from error


def _folded(tensors: dict[str, Array]) -> Dinov2:
    def pair(name: str) -> tuple[Array, Array]:
        return tensors.pop(f"{name}.weight"), tensors.pop(f"{name}.bias")

    def after_norm(norm: str, weight: Array, bias: Array) -> Linear:
        gain, shift = pair(norm)
        return (weight * gain).T, weight @ shift + bias

    def before_scale(name: str, scale: str, factor: float = 1.0) -> Linear:
        (weight, bias), gain = pair(name), tensors[f"{scale}.lambda1"]
        return weight.T * (factor * gain), bias * gain

    def layer(name: str) -> _Layer:
        query, key, value = (pair(f"{name}.attention.attention.{role}") for role in ("query", "key", "value"))
        scaled = (part * (CHANNELS // _HEADS) ** -0.5 for part in query)
        return _Layer(
            after_norm(f"{name}.norm1", *map(np.concatenate, zip(scaled, key, value, strict=True))),
            before_scale(f"{name}.attention.output.dense", f"{name}.layer_scale1"),
            after_norm(f"{name}.norm2", *pair(f"{name}.mlp.fc1")),
            before_scale(f"{name}.mlp.fc2", f"{name}.layer_scale2", 0.5),
        )

    weight, bias = pair("embeddings.patch_embeddings.projection")
    positions = tensors["embeddings.position_embeddings"].reshape(1 + _TRAINED_GRID**2, CHANNELS)
    return Dinov2(
        embedding=(weight.reshape(CHANNELS, 3 * PATCH**2).T, bias),
        class_token=tensors["embeddings.cls_token"][0] + positions[:1],
        positions=positions[1:].reshape(_TRAINED_GRID, _TRAINED_GRID, CHANNELS),
        layers=[layer(f"encoder.layer.{k}") for k in range(_LAYERS)],
        norm=pair("layernorm"),
    )


def _bicubic(count: int) -> Array:  # (count, 37)
    """Resamples the position embedding along one axis, with Keys's kernel at a = -0.75, as PyTorch does."""
    places = (np.arange(count) + 0.5) * _TRAINED_GRID / count - 0.5
    taps = np.floor(places).astype(int)[:, None] + np.arange(-1, 3)
    x, matrix = np.abs(taps - places[:, None]), np.zeros((count, _TRAINED_GRID), np.float32)
    weights = np.where(x <= 1, (1.25 * x - 2.25) * x * x + 1, -0.75 * (((x - 5) * x + 8) * x - 4))
    np.add.at(matrix, (np.arange(count)[:, None], taps.clip(0, _TRAINED_GRID - 1)), weights)
    return matrix


def _linear(tokens: Array, linear: Linear) -> Array:
    result = tokens @ linear[0]
    result += linear[1]
    return result


def _normalised(tokens: Array) -> Array:  # (N, C)
    centred = tokens - tokens.mean(axis=1, keepdims=True)
    centred *= ((dot(centred, centred) / CHANNELS + 1e-6) ** -0.5)[:, None]
    return centred


def _attention(queries: Array, keys: Array, values: Array) -> Array:  # (heads, N, c), (heads, M, c) twice -> (N, C)
    result, ones = np.empty((queries.shape[1], _HEADS, CHANNELS // _HEADS), np.float32), np.ones_like(keys[0, :, :1])
    for head in range(_HEADS):
        scores = queries[head] @ keys[head].T
        scores -= scores.max(axis=1, keepdims=True)
        np.exp(scores, out=scores)
        result[:, head] = scores @ values[head] / (scores @ ones)
    return result.reshape(-1, CHANNELS)


def _doubled_gelu(hidden: Array) -> Array:  # (N, 4C), in place
    for start in range(0, len(hidden), _GELU_ROWS):
        x = hidden[start : start + _GELU_ROWS]
        squared = np.minimum(x * x, 50)  # the polynomial turns back beyond this
        x += x * np.tanh(x * (_GELU[0] + squared * (_GELU[1] + squared * _GELU[2])))
    return hidden
