# MobileNet v2: Sandler et al. 2018, "MobileNetV2: Inverted Residuals and Linear
# Bottlenecks".
# ResNet's bottleneck turned inside out: the shortcuts join the narrow tensors,
# and the cheap depthwise convolution works on t times as many channels.
# This is torchvision's mobilenet_v2. `width` scales the channels: try 0.5.
name: mobilenet_v2
framework: torch
input: 3x224x224
vars:
  classes: 1000
  width: 1.0
  stages:  # expansion t, channels c, repeats n, first stride s
    - [1,  16, 1, 1]
    - [6,  24, 2, 2]
    - [6,  32, 3, 2]
    - [6,  64, 4, 2]
    - [6,  96, 3, 1]
    - [6, 160, 3, 2]
    - [6, 320, 1, 1]
layers:
  - conv_bn divisible(32*width) 3 2 relu6
  - for t, c, n, s in stages:
      - repeat n:
          - inverted_residual divisible(c*width) (s if i == 0 else 1) hidden=t*C
  - conv_bn divisible(1280*max(width, 1)) 1 act=relu6
  - globalavgpool -> dropout 0.2 -> dense classes
