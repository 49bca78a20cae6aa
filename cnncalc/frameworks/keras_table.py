"""The classes of keras.layers, with their argument orders."""

from cnncalc.frameworks.spelling import Settings, Spelling, ranked
from cnncalc.layers import BadArgument


def _size_is_a_factor(settings: Settings) -> Settings:
    """UpSampling's `size` is what every other layer calls a scale."""
    factor = settings.pop("size", 2)
    return {"scale": factor, **settings}


def _relu(settings: Settings) -> Settings:
    """Keras's ReLU is three of our kinds."""
    ceiling, slope = settings.pop("max_value", None), settings.pop("negative_slope", None)
    if ceiling is not None and slope:
        raise BadArgument("`max_value` together with a slope is not supported", "max_value")
    if slope:
        return settings | {"kind": "leakyrelu", "slope": slope}
    if ceiling is None:
        return settings
    return settings | (
        {"kind": "relu6"} if ceiling == 6 else {"kind": "clip", "min": 0, "max": ceiling}
    )


def _group_norm(settings: Settings) -> Settings:
    if settings.pop("axis", -1) != -1:
        raise BadArgument("only the last axis is supported", "axis")
    if settings.get("groups") == -1:  # Keras's way to write instance norm
        del settings["groups"]
        return settings | {"kind": "instancenorm"}
    return settings


def _resizing(settings: Settings) -> Settings:
    size = settings.pop("height", None), settings.pop("width", None)
    for name in ("fill_mode", "fill_value"):  # these matter only when padding to an aspect ratio
        settings.pop(name, None)
    if settings.get("mode") == "nearest":
        settings["mode"] = "nearest_exact"  # Keras resizes from pixel centres
    return settings | {"size": size}


_WINDOW = "kernel_size strides padding"
_AFTER = "activation use_bias"
_POOL = "pool_size strides padding data_format"
_EPS = {"eps": 1e-3}

CLASSES: dict[str, Spelling] = {
    **ranked(
        "Conv{}D", Spelling("conv", f"filters {_WINDOW} data_format dilation_rate groups {_AFTER}")
    ),
    **ranked(
        "Conv{}DTranspose",
        Spelling("convtranspose", f"filters {_WINDOW} output_padding", {"pad": "valid"}),
    ),
    **ranked("DepthwiseConv{}D", Spelling("depthwise", f"{_WINDOW} depth_multiplier"), "12"),
    **ranked("SeparableConv{}D", Spelling("separable", f"filters {_WINDOW} data_format"), "12"),
    "Dense": Spelling("dense", f"units {_AFTER}"),
    **ranked("MaxPooling{}D", Spelling("maxpool", _POOL)),
    **ranked("AveragePooling{}D", Spelling("avgpool", _POOL)),
    **ranked("GlobalMaxPooling{}D", Spelling("globalmaxpool", "data_format keepdims")),
    **ranked("GlobalAveragePooling{}D", Spelling("globalavgpool", "data_format keepdims")),
    "BatchNormalization": Spelling(
        "batchnorm", "axis momentum epsilon center scale", _EPS, unsupported="renorm"
    ),
    "LayerNormalization": Spelling(
        "layernorm", "axis epsilon center scale", _EPS, unsupported="rms_scaling"
    ),
    "GroupNormalization": Spelling(
        "groupnorm", "groups axis epsilon center scale", {**_EPS, "groups": 32}, "axis", _group_norm
    ),
    "Activation": Spelling("activation", "activation"),
    "ReLU": Spelling(
        "relu",
        "max_value negative_slope threshold",
        extra="max_value negative_slope",
        translate=_relu,
        unsupported="threshold",
    ),
    "LeakyReLU": Spelling("leakyrelu", "negative_slope", {"slope": 0.3}),
    "PReLU": Spelling("prelu", "alpha_initializer alpha_regularizer alpha_constraint shared_axes"),
    "ELU": Spelling("elu", "alpha"),
    "Softmax": Spelling("softmax", "axis"),
    "Dropout": Spelling("dropout", "rate noise_shape seed"),
    **ranked("SpatialDropout{}D", Spelling("dropout", "rate")),
    "Identity": Spelling("identity"),
    "Rescaling": Spelling("scale", "scale offset"),
    "Add": Spelling("add"),
    "Subtract": Spelling("subtract"),
    "Multiply": Spelling("multiply"),
    "Average": Spelling("average"),
    "Maximum": Spelling("maximum"),
    "Minimum": Spelling("minimum"),
    "Concatenate": Spelling("concat", "axis"),
    "Flatten": Spelling("flatten", "data_format"),
    "Reshape": Spelling("reshape", "target_shape"),
    "Permute": Spelling("permute", "dims"),
    **ranked("ZeroPadding{}D", Spelling("pad", "padding data_format", {"size": 1})),
    **ranked("Cropping{}D", Spelling("crop", "cropping data_format", {"size": 1}), "13"),
    "Cropping2D": Spelling("crop", "cropping data_format", {"size": 0}, rank=2),
    **ranked(
        "UpSampling{}D",
        Spelling("upsample", "size data_format interpolation", translate=_size_is_a_factor),
    ),
    "Resizing": Spelling(
        "upsample",
        "height width interpolation",
        {"mode": "bilinear"},
        "height width fill_mode fill_value",
        _resizing,
        rank=2,
        unsupported="crop_to_aspect_ratio pad_to_aspect_ratio antialias",
    ),
}

# Keras's second names for the same classes.
_SYNONYMS = {
    "Conv": "Convolution",
    "MaxPooling": "MaxPool",
    "AveragePooling": "AvgPool",
}
CLASSES |= {
    name.replace(word, synonym): spelling
    for name, spelling in CLASSES.items()
    for word, synonym in _SYNONYMS.items()
    if word in name and not name.startswith("Depthwise")
}
