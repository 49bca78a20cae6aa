# SqueezeNet 1.1: Iandola et al. 2016, "SqueezeNet: AlexNet-level accuracy with
# 50x fewer parameters and <0.5MB model size".
# The authors' later revision. A smaller first convolution and earlier pooling
# save more than half the MACs: try `cnncalc diff squeezenet1_0 squeezenet1_1`.
# This is torchvision's squeezenet1_1.
name: squeezenet1_1
framework: torch
input: 3x224x224
vars: {classes: 1000}
layers:
  # cnncalc: ignore[dropped-pixels] the published stem is unpadded, also at 224
  - conv 64 3 stride=2 relu -> maxpool 3 stride=2 ceil=true
  - fire 16 -> fire 16 -> maxpool 3 stride=2 ceil=true
  - fire 32 -> fire 32 -> maxpool 3 stride=2 ceil=true
  - fire 48 -> fire 48 -> fire 64 -> fire 64
  - dropout 0.5 -> conv classes 1 relu -> globalavgpool
