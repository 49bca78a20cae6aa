# Inception v3: Szegedy et al. 2016, "Rethinking the Inception Architecture for
# Computer Vision".
# Kernels are factored: a 1x7 and then a 7x1 see as far as a 7x7, with 14
# weights in place of 49.
# This is torchvision's inception_v3, without the auxiliary head.
name: inception_v3
framework: torch
input: 3x299x299
vars: {classes: 1000}
blocks:
  cbr c k s=1 pad=same:  # convolution, batch norm, ReLU
    - conv_bn c k s pad=pad eps=1e-3
  mixed_35 proj:  # on the 35x35 grid
    - parallel concat:
        - cbr 64 1
        - cbr 48 1 -> cbr 64 5
        - cbr 64 1 -> cbr 96 3 -> cbr 96 3
        - avgpool 3 stride=1 pad=1 -> cbr proj 1
  reduce_to_17:
    - parallel concat:
        - cbr 384 3 2 valid
        - cbr 64 1 -> cbr 96 3 -> cbr 96 3 2 valid
        - maxpool 3 stride=2
  mixed_17 c:
    - parallel concat:
        - cbr 192 1
        - cbr c 1 -> cbr c 1x7 -> cbr 192 7x1
        - cbr c 1 -> cbr c 7x1 -> cbr c 1x7 -> cbr c 7x1 -> cbr 192 1x7
        - avgpool 3 stride=1 pad=1 -> cbr 192 1
  reduce_to_8:
    - parallel concat:
        - cbr 192 1 -> cbr 320 3 2 valid
        - cbr 192 1 -> cbr 192 1x7 -> cbr 192 7x1 -> cbr 192 3 2 valid
        - maxpool 3 stride=2
  fork c:
    - parallel concat: [cbr c 1x3, cbr c 3x1]
  mixed_8:
    - parallel concat:
        - cbr 320 1
        - cbr 384 1 -> fork 384
        - cbr 448 1 -> cbr 384 3 -> fork 384
        - avgpool 3 stride=1 pad=1 -> cbr 192 1
layers:
  - cbr 32 3 2 valid -> cbr 32 3 pad=valid -> cbr 64 3 -> maxpool 3 stride=2
  - cbr 80 1 -> cbr 192 3 pad=valid -> maxpool 3 stride=2
  - mixed_35 32 -> mixed_35 64 -> mixed_35 64 -> reduce_to_17
  - mixed_17 128 -> mixed_17 160 -> mixed_17 160 -> mixed_17 192 -> reduce_to_8
  - mixed_8 -> mixed_8
  - globalavgpool -> dropout 0.5 -> dense classes
