# Inception v4: Szegedy et al. 2017, "Inception-v4, Inception-ResNet and the
# Impact of Residual Connections on Learning".
# Inception v3 made deeper and more regular: one module for each grid size, and
# a stem that branches too.
# This is timm's inception_v4.
name: inception_v4
framework: torch
input: 3x299x299
vars: {classes: 1000}
blocks:
  cbr c k s=1 pad=same:  # convolution, batch norm, ReLU
    - conv_bn c k s pad=pad eps=1e-3
  stem:
    - cbr 32 3 2 valid -> cbr 32 3 pad=valid -> cbr 64 3
    - parallel concat: [maxpool 3 stride=2, cbr 96 3 2 valid]
    - parallel concat:
        - cbr 64 1 -> cbr 96 3 pad=valid
        - cbr 64 1 -> cbr 64 1x7 -> cbr 64 7x1 -> cbr 96 3 pad=valid
    - parallel concat: [cbr 192 3 2 valid, maxpool 3 stride=2]
  inception_a:  # on the 35x35 grid
    - parallel concat:
        - cbr 96 1
        - cbr 64 1 -> cbr 96 3
        - cbr 64 1 -> cbr 96 3 -> cbr 96 3
        - avgpool 3 stride=1 pad=1 count_pad=false -> cbr 96 1
  reduction_a:
    - parallel concat:
        - cbr 384 3 2 valid
        - cbr 192 1 -> cbr 224 3 -> cbr 256 3 2 valid
        - maxpool 3 stride=2
  inception_b:  # 17x17
    - parallel concat:
        - cbr 384 1
        - cbr 192 1 -> cbr 224 1x7 -> cbr 256 7x1
        - cbr 192 1 -> cbr 192 7x1 -> cbr 224 1x7 -> cbr 224 7x1 -> cbr 256 1x7
        - avgpool 3 stride=1 pad=1 count_pad=false -> cbr 128 1
  reduction_b:
    - parallel concat:
        - cbr 192 1 -> cbr 192 3 2 valid
        - cbr 256 1 -> cbr 256 1x7 -> cbr 320 7x1 -> cbr 320 3 2 valid
        - maxpool 3 stride=2
  fork c:
    - parallel concat: [cbr c 1x3, cbr c 3x1]
  inception_c:  # 8x8
    - parallel concat:
        - cbr 256 1
        - cbr 384 1 -> fork 256
        - cbr 384 1 -> cbr 448 3x1 -> cbr 512 1x3 -> fork 256
        - avgpool 3 stride=1 pad=1 count_pad=false -> cbr 256 1
layers:
  - stem
  - repeat 4: [inception_a]
  - reduction_a
  - repeat 7: [inception_b]
  - reduction_b
  - repeat 3: [inception_c]
  - globalavgpool -> dense classes
