# VGG-16: Simonyan and Zisserman 2015, "Very Deep Convolutional Networks for
# Large-Scale Image Recognition".
# Only 3x3 kernels: two of them see as far as one 5x5, with fewer weights and
# one more ReLU. Most of the parameters sit in the first dense layer.
# This is the paper's configuration D. It is torchvision's vgg16 without the
# dropout and the adaptive pool, which change nothing in inference at this size.
name: vgg16
framework: torch
input: 3x224x224
vars: {classes: 1000}
blocks:
  stage c n:
    - repeat n:
        - conv c 3 pad=1 relu
    - maxpool 2
layers:
  - stage 64 2 -> stage 128 2 -> stage 256 3 -> stage 512 3 -> stage 512 3
  - flatten
  - dense 4096 relu -> dense 4096 relu -> dense classes
