# Inception-ResNet v2: Szegedy et al. 2017, "Inception-v4, Inception-ResNet and
# the Impact of Residual Connections on Learning".
# Inception modules with shortcuts. Very wide residuals make training unstable,
# so each is scaled down before it is added.
# This is timm's inception_resnet_v2, whose last module is not scaled.
name: inception_resnet_v2
framework: torch
input: 3x299x299
vars: {classes: 1000}
blocks:
  cbr c k s=1 pad=same:  # convolution, batch norm, ReLU
    - conv_bn c k s pad=pad eps=1e-3
  mixed:
    - parallel concat:
        - cbr 96 1
        - cbr 48 1 -> cbr 64 5
        - cbr 64 1 -> cbr 96 3 -> cbr 96 3
        - avgpool 3 stride=1 pad=1 count_pad=false -> cbr 64 1
  residual_35:  # on the 35x35 grid
    - parallel concat:
        - cbr 32 1
        - cbr 32 1 -> cbr 32 3
        - cbr 32 1 -> cbr 48 3 -> cbr 64 3
    - conv x.C 1 -> scale 0.17 -> add x -> relu
  reduce_to_17:
    - parallel concat:
        - cbr 384 3 2 valid
        - cbr 256 1 -> cbr 256 3 -> cbr 384 3 2 valid
        - maxpool 3 stride=2
  residual_17:
    - parallel concat: [cbr 192 1, cbr 128 1 -> cbr 160 1x7 -> cbr 192 7x1]
    - conv x.C 1 -> scale 0.1 -> add x -> relu
  reduce_to_8:
    - parallel concat:
        - cbr 256 1 -> cbr 384 3 2 valid
        - cbr 256 1 -> cbr 288 3 2 valid
        - cbr 256 1 -> cbr 288 3 -> cbr 320 3 2 valid
        - maxpool 3 stride=2
  residual_8 last=false:
    - parallel concat: [cbr 192 1, cbr 192 1 -> cbr 224 1x3 -> cbr 256 3x1]
    - conv x.C 1 -> scale 0.2 if not last -> add x -> relu if not last
layers:
  - cbr 32 3 2 valid -> cbr 32 3 pad=valid -> cbr 64 3 -> maxpool 3 stride=2
  - cbr 80 1 -> cbr 192 3 pad=valid -> maxpool 3 stride=2 -> mixed
  - repeat 10: [residual_35]
  - reduce_to_17
  - repeat 20: [residual_17]
  - reduce_to_8
  - repeat 9: [residual_8]
  - residual_8 last=true -> cbr 1536 1
  - globalavgpool -> dense classes
