# AlexNet: Krizhevsky, Sutskever and Hinton 2012, "ImageNet Classification with
# Deep Convolutional Neural Networks".
# ReLU, dropout and two GPUs made a large network trainable. Each GPU held half
# the channels, which is where grouped convolution comes from.
# This is the paper's network, not torchvision's narrower one. The paper says
# 224, but its sizes follow only from 227.
name: alexnet
framework: torch
input: 3x227x227
vars: {classes: 1000}
layers:
  # The paper's alpha of 1e-4 scales a sum of five channels; here it is a mean.
  - conv 96 11 stride=4 relu -> lrn 5 alpha=5e-4 k=2 -> maxpool 3 stride=2
  - conv 256 5 pad=2 groups=2 relu -> lrn 5 alpha=5e-4 k=2 -> maxpool 3 stride=2
  - conv 384 3 pad=1 relu
  - conv 384 3 pad=1 groups=2 relu
  - conv 256 3 pad=1 groups=2 relu -> maxpool 3 stride=2
  - flatten
  - dense 4096 relu -> dropout 0.5
  - dense 4096 relu -> dropout 0.5
  - dense classes softmax
