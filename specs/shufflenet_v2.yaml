# ShuffleNet v2: Ma et al. 2018, "ShuffleNet V2: Practical Guidelines for
# Efficient CNN Architecture Design".
# Few MACs do not mean fast: groups and additions cost memory traffic. So half
# the channels skip each unit, and the other half meet only plain convolutions.
# This is torchvision's shufflenet_v2_x1_0. For x0_5 or x1_5, set `channels` to
# 48 or 176.
name: shufflenet_v2
framework: torch
input: 3x224x224
vars: {classes: 1000, channels: 116}
layers:
  - conv_bn 24 3 2 -> maxpool 3 stride=2 pad=1
  - for c, n in (channels, 4), (2*channels, 8), (4*channels, 4):
      - shuffle_down_v2 c
      - repeat n-1:
          - shuffle_unit_v2
  - conv_bn 1024 1
  - globalavgpool -> dense classes
