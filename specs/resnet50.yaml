name: resnet50
framework: torch
input: 3x224x224
vars: {classes: 1000}
blocks:
  bottleneck c s:
    - parallel add:
        - conv_bn c 1 -> conv_bn c 3 s -> conv_bn 4*c 1 act=none
        - conv_bn 4*c 1 s act=none if s > 1 or C != 4*c
    - relu
layers:
  - conv_bn 64 7 2 -> maxpool 3 stride=2 pad=1
  - for c, n, s in (64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2):
      - bottleneck c s
      - repeat n-1:
          - bottleneck c 1
  - globalavgpool -> dense classes
