# ShuffleNet v1: Zhang et al. 2018, "ShuffleNet: An Extremely Efficient
# Convolutional Neural Network for Mobile Devices".
# Once the 3x3 convolutions are depthwise, the 1x1s are the cost, so they are
# grouped too. A shuffle of the channels lets the groups hear from each other.
# This is the 1x network with 3 groups; there is no reference model to confirm
# it. For 1, 2, 4 or 8 groups, set `channels` to 144, 200, 272 or 384.
name: shufflenet_v1
framework: torch
input: 3x224x224
vars: {classes: 1000, groups: 3, channels: 240}
layers:
  - conv_bn 24 3 2 -> maxpool 3 stride=2 pad=1
  - for c, n in (channels, 4), (2*channels, 8), (4*channels, 4):
      # The stem's 24 channels are too few to split into groups.
      - shuffle_unit c 2 groups first_groups=(1 if i == 0 else groups)
      - repeat n-1:
          - shuffle_unit c 1 groups
  - globalavgpool -> dense classes
