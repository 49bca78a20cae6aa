# ResNet-34: He et al. 2016, "Deep Residual Learning for Image Recognition".
# Each block learns only what to add to its input. The shortcuts carry the
# gradient back, so that a deeper network is no longer harder to train.
# This is torchvision's resnet34. `cnncalc layers basic_residual` shows a block.
name: resnet34
framework: torch
input: 3x224x224
vars: {classes: 1000}
layers:
  - conv_bn 64 7 2 -> maxpool 3 stride=2 pad=1
  # Each stage has c channels and n blocks, of which the first has stride s.
  - for c, n, s in (64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2):
      - repeat n:
          - basic_residual c (s if i == 0 else 1)
  - globalavgpool -> dense classes
