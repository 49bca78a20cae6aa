# ResNeXt-50 (32x4d): Xie et al. 2017, "Aggregated Residual Transformations for
# Deep Neural Networks".
# ResNet-50 with each 3x3 convolution split into 32 groups. That is so much
# cheaper that it can be twice as wide for the same cost.
# This is torchvision's resnext50_32x4d.
name: resnext50_32x4d
framework: torch
input: 3x224x224
vars: {classes: 1000}
layers:
  - conv_bn 64 7 2 -> maxpool 3 stride=2 pad=1
  # Each stage has c channels and n blocks, of which the first has stride s.
  - for c, n, s in (64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2):
      - repeat n:
          - bottleneck c (s if i == 0 else 1) groups=32 inner=2*c
  - globalavgpool -> dense classes
