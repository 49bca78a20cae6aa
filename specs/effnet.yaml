# EffNet: Freeman, Roese-Koerner and Kummert 2018, "EffNet: An Efficient
# Structure for Convolutional Neural Networks". It is not EfficientNet.
# Even the depthwise 3x3 is split, into 1x3 and 3x1, and so is the pooling: the
# width is halved between the two, and the height after them.
# This is the CIFAR-10 network. There is no reference model to confirm it; the
# batch norms, the plain ReLUs and the lack of biases are assumptions.
name: effnet
framework: torch
input: 3x32x32
vars: {classes: 10}
blocks:
  unit c:
    - conv_bn c//2 1
    - depthwise_bn 1x3 -> maxpool 1x2
    - depthwise_bn 3x1
    - conv_bn c 2x1 s=2x1 pad=valid
layers:
  - unit 64 -> unit 128 -> unit 256
  - flatten -> dense classes
