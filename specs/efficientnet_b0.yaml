# EfficientNet-B0: Tan and Le 2019, "EfficientNet: Rethinking Model Scaling for
# Convolutional Neural Networks".
# One small network, grown in width, depth and input size together:
#           B0   B1   B2   B3   B4   B5   B6   B7
#   width  1.0  1.0  1.1  1.2  1.4  1.6  1.8  2.0
#   depth  1.0  1.1  1.2  1.4  1.8  2.2  2.6  3.1
#   input  224  240  260  300  380  456  528  600
# This is torchvision's, where B5 to B7 also have eps=1e-3.
name: efficientnet_b0
framework: torch
input: 3x224x224
vars:
  classes: 1000
  width: 1.0
  depth: 1.0
  eps: 1e-5
  stages:  # expansion t, kernel k, channels c, repeats n, first stride s
    - [1, 3,  16, 1, 1]
    - [6, 3,  24, 2, 2]
    - [6, 5,  40, 2, 2]
    - [6, 3,  80, 3, 2]
    - [6, 5, 112, 3, 1]
    - [6, 5, 192, 4, 2]
    - [6, 3, 320, 1, 1]
layers:
  - conv_bn divisible(32*width) 3 2 silu eps=eps
  - for t, k, c, n, s in stages:
      - repeat ceil(n*depth):
          - inverted_residual divisible(c*width) (s if i == 0 else 1) k
            hidden=t*C act=silu squeeze=C//4 squeeze_act=silu eps=eps
  - conv_bn 4*C 1 act=silu eps=eps
  - globalavgpool -> dropout 0.2 -> dense classes
