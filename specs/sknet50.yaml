# SKNet-50: Li et al. 2019, "Selective Kernel Networks".
# ResNeXt-50 in which each channel chooses, image by image, between a 3x3 and a
# 5x5 view, and so adapts its receptive field to the object's size.
# This is timm's skresnext50_32x4d. `cnncalc layers selective_kernel` shows how.
name: sknet50
framework: torch
input: 3x224x224
vars: {classes: 1000}
layers:
  - conv_bn 64 7 2 -> maxpool 3 stride=2 pad=1
  # Each stage has c channels and n blocks, of which the first has stride s.
  - for c, n, s in (64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2):
      - repeat n:
          - bottleneck c (s if i == 0 else 1) groups=32 inner=2*c sk=true
  - globalavgpool -> dense classes
