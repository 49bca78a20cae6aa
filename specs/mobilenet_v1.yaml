# MobileNet v1: Howard et al. 2017, "MobileNets: Efficient Convolutional Neural
# Networks for Mobile Vision Applications".
# A 3x3 convolution is split in two: a depthwise one filters each channel, and a
# 1x1 mixes them. Together they cost about a ninth as much.
# This is timm's mobilenetv1_100. `width` scales the channels: try 0.5.
name: mobilenet_v1
framework: torch
input: 3x224x224
vars: {classes: 1000, width: 1.0}
blocks:
  unit c s=1:
    - depthwise_bn 3 s relu6 -> conv_bn divisible(c*width) 1 act=relu6
layers:
  - conv_bn divisible(32*width) 3 2 relu6 -> unit 64
  - for c, n in (128, 2), (256, 2), (512, 6), (1024, 2):
      - unit c 2
      - repeat n-1:
          - unit c
  - globalavgpool -> dense classes
