# MobileNet v3 Small: Howard et al. 2019, "Searching for MobileNetV3".
# MobileNet v2's blocks, with sizes found by a search for speed on a phone,
# cheap squeeze-and-excitation gates, and hard swish in the later layers.
# This is torchvision's mobilenet_v3_small. `width` scales the channels.
name: mobilenet_v3_small
framework: torch
input: 3x224x224
vars: {classes: 1000, width: 1.0}
blocks:
  bneck k hidden c gated act s:
    - inverted_residual divisible(c*width) s k divisible(hidden*width) act
      squeeze=(divisible(divisible(hidden*width)//4) if gated else 0)
      gate=hardsigmoid eps=1e-3
layers:
  - conv_bn divisible(16*width) 3 2 hardswish eps=1e-3
  #  kernel  hidden  out  gated  activation  stride
  - bneck 3      16   16  yes    relu        2
  - bneck 3      72   24  no     relu        2
  - bneck 3      88   24  no     relu        1
  - bneck 5      96   40  yes    hardswish   2
  - bneck 5     240   40  yes    hardswish   1
  - bneck 5     240   40  yes    hardswish   1
  - bneck 5     120   48  yes    hardswish   1
  - bneck 5     144   48  yes    hardswish   1
  - bneck 5     288   96  yes    hardswish   2
  - bneck 5     576   96  yes    hardswish   1
  - bneck 5     576   96  yes    hardswish   1
  - conv_bn 6*C 1 act=hardswish eps=1e-3 -> globalavgpool
  - dense divisible(1024*width) hardswish -> dropout 0.2 -> dense classes
