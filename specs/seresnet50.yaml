# SE-ResNet-50: Hu, Shen and Sun 2018, "Squeeze-and-Excitation Networks".
# ResNet-50 with a gate in every block. It looks at the whole image and turns
# each channel up or down, for a tenth more parameters and almost no MACs.
# This is timm's seresnet50. `cnncalc layers se` shows the gate.
name: seresnet50
framework: torch
input: 3x224x224
vars: {classes: 1000}
layers:
  - conv_bn 64 7 2 -> maxpool 3 stride=2 pad=1
  # Each stage has c channels and n blocks, of which the first has stride s.
  - for c, n, s in (64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2):
      - repeat n:
          - bottleneck c (s if i == 0 else 1) r=16
  - globalavgpool -> dense classes
