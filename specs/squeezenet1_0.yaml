# SqueezeNet 1.0: Iandola et al. 2016, "SqueezeNet: AlexNet-level accuracy with
# 50x fewer parameters and <0.5MB model size".
# Few 3x3 kernels, few channels going into them, and no dense layer: the last
# convolution makes one map for each class.
# This is torchvision's squeezenet1_0. `cnncalc layers fire` shows a module.
name: squeezenet1_0
framework: torch
input: 3x224x224
vars: {classes: 1000}
layers:
  # cnncalc: ignore[dropped-pixels] the published stem is unpadded, also at 224
  - conv 96 7 stride=2 relu -> maxpool 3 stride=2 ceil=true
  - fire 16 -> fire 16 -> fire 32 -> maxpool 3 stride=2 ceil=true
  - fire 32 -> fire 48 -> fire 48 -> fire 64 -> maxpool 3 stride=2 ceil=true
  - fire 64
  - dropout 0.5 -> conv classes 1 relu -> globalavgpool
