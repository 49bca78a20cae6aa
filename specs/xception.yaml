# Xception: Chollet 2017, "Xception: Deep Learning with Depthwise Separable
# Convolutions".
# Inception taken to its extreme: every channel is a branch of its own. Filters
# look across space or across channels, but never both at once.
# This is timm's legacy_xception.
name: xception
framework: torch
input: 3x299x299
vars: {classes: 1000}
blocks:
  sep c:
    - separable c 3 pad=1 bias=false -> batchnorm
  down c1 c2 act=relu:
    - parallel add:
        - act -> sep c1 -> relu -> sep c2 -> maxpool 3 stride=2 pad=1
        - conv_bn c2 1 2 act=none
  middle:
    - repeat 3:
        - relu -> sep C
    - add x
layers:
  # The entry flow
  - conv_bn 32 3 2 pad=valid -> conv_bn 64 3 pad=valid
  - down 128 128 act=none -> down 256 256 -> down 728 728
  # The middle flow
  - repeat 8:
      - middle
  # The exit flow
  - down 728 1024 -> sep 1536 -> relu -> sep 2048 -> relu
  - globalavgpool -> dense classes
