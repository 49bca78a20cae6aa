"""Pooling and other reductions."""

from collections.abc import Sequence

from cnncalc.geometry import AxisMap, Bins, Field
from cnncalc.layers import values
from cnncalc.layers.base import Inference, Layer, option
from cnncalc.layers.checks import check_spatial
from cnncalc.layers.sliding import Sliding
from cnncalc.layers.tensors import Inputs, Shape
from cnncalc.layers.values import Sizes, per_axis


class Pool(Sliding):
    """A window that is reduced to one value, channel by channel."""

    positional = ("kernel", "stride")

    kernel: Sizes = option(values.SIZE, "the window's size", (2,), "kernel_size pool_size size f k")
    stride: Sizes | None = option(values.SIZE, "the step; by default the kernel", None, "strides s")
    ceil: bool = option(values.FLAG, "keep a last window that overhangs", False, "ceil_mode")


class MaxPool(Pool):
    """The largest value in each window. Padding never wins."""

    kind, title, aliases = "maxpool", "MaxPooling{}D", "pool maxpooling pooling"
    example = "input 28x28x8; maxpool 2"

    dilation: Sizes = option(values.SIZE, "the step between taps", (1,), "d")


class AvgPool(Pool):
    """The mean of each window."""

    kind, title, aliases = "avgpool", "AveragePooling{}D", "averagepool averagepooling avgpooling"
    example = "input 28x28x8; avgpool 2"

    count_pad: bool | None = option(
        values.FLAG,
        "whether padding counts; by default numeric padding does and `same` does not",
        None,
        "count_include_pad",
    )

    @property
    def counts_padding(self) -> bool:
        return self.pad != "same" if self.count_pad is None else self.count_pad


class AdaptivePool(Layer):
    """Pooling to a given size, whatever the input's."""

    rank: int = 2
    positional = ("size",)

    size: tuple[int | None, ...] = option(
        values.SIZE_OR_NONE, "the output's size; none keeps an axis", aliases="output_size"
    )

    def windows(self, x: Inputs) -> tuple[AxisMap, ...]:
        sizes = per_axis(self.size, self.rank, "size")
        return tuple(Bins(size, output or size) for size, output in zip(x.spatial, sizes))

    def field(self, result: Inference, fields: Sequence[Field]) -> Field:
        is_global = set(self.size) == {1}
        return fields[0].lost() if is_global else super().field(result, fields)


class AdaptiveMaxPool(AdaptivePool):
    """The largest value in each of a fixed number of bins."""

    kind, title, aliases = "adaptivemaxpool", "AdaptiveMaxPooling{}D", "adaptivemaxpooling"
    example = "input 16x28x28; adaptivemaxpool 7"


class AdaptiveAvgPool(AdaptivePool):
    """The mean of each of a fixed number of bins."""

    kind, title, aliases = "adaptiveavgpool", "AdaptiveAveragePooling{}D", "adaptiveaveragepooling"
    example = "input 16x28x28; adaptiveavgpool 7"


class Reduction(Layer):
    """Whole axes are reduced to one value."""

    keeps_rank = False

    keepdims: bool = option(values.FLAG, "keep the reduced axes, at size 1", False, "keepdim")

    def reduced_axes(self, x: Inputs) -> Sequence[int]:
        check_spatial(x, self.kind)
        return x.spatial_axes

    def output_shape(self, x: Inputs, windows: Sequence[AxisMap]) -> Shape:
        reduced = self.reduced_axes(x)
        if self.keepdims:
            return tuple(1 if axis in reduced else size for axis, size in enumerate(x.shape))
        return tuple(size for axis, size in enumerate(x.shape) if axis not in reduced) or (1,)

    def field(self, result: Inference, fields: Sequence[Field]) -> Field:
        reduced = self.reduced_axes(result.x)
        axes = [None if axis in reduced else axis for axis in range(len(result.x.shape))]
        return fields[0].moved(axes if self.keepdims else [a for a in axes if a is not None])


class GlobalMaxPool(Reduction):
    """The largest value of each channel."""

    kind, title, aliases = "globalmaxpool", "GlobalMaxPooling{}D", "globalmaxpooling gmp"
    example = "input 7x7x512; globalmaxpool"


class GlobalAvgPool(Reduction):
    """The mean of each channel."""

    kind, title = "globalavgpool", "GlobalAveragePooling{}D"
    aliases = "globalaveragepooling globalaveragepool globalavgpooling gap"
    example = "input 7x7x512; globalavgpool"


class AxisReduction(Reduction):
    """A reduction over axes of the user's choice."""

    positional = ("axis",)

    axis: Sizes | None = option(values.AXES, "by default the channels", None, "axes dim")

    def reduced_axes(self, x: Inputs) -> Sequence[int]:
        return [x.axis(axis) for axis in self.axis or (None,)]


class Mean(AxisReduction):
    """The mean over some axes."""

    kind, title = "mean", "Mean"
    example = "input 16x8x8; mean (2, 3)"


class Sum(AxisReduction):
    """The sum over some axes."""

    kind, title = "sum", "Sum"
    example = "input 16x8x8; sum 1 keepdims=true"


class Max(AxisReduction):
    """The largest value over some axes."""

    kind, title, aliases = "max", "Max", "amax"
    example = "input 16x8x8; max 1 keepdims=true"
