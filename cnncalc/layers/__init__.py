"""The layer kinds. Importing a module registers its kinds in KINDS."""

from cnncalc.layers import (
    activation,
    conv,
    dense,
    elementwise,
    leaves,
    merge,
    norm,
    pool,
    preprocessing,
    rearrange,
    resize,
    scaling,
)
from cnncalc.layers.base import KINDS, Inference, Layer
from cnncalc.layers.errors import BadArgument, Misfit
from cnncalc.layers.tensors import KERAS, TORCH, Framework, Inputs, Shape, Weight

__all__ = [
    "KERAS",
    "KINDS",
    "TORCH",
    "BadArgument",
    "Framework",
    "Inference",
    "Inputs",
    "Layer",
    "Misfit",
    "Shape",
    "Weight",
    "activation",
    "conv",
    "dense",
    "elementwise",
    "leaves",
    "merge",
    "norm",
    "pool",
    "preprocessing",
    "rearrange",
    "resize",
    "scaling",
]
