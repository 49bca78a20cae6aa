# Inception v2, or BN-Inception: Ioffe and Szegedy 2015, "Batch Normalization:
# Accelerating Deep Network Training by Reducing Internal Covariate Shift".
# GoogLeNet with batch norm after every convolution, and two 3x3 kernels in
# place of each 5x5.
# This is the variant that comes with the onnx package as light_inception_v2.
name: inception_v2
framework: torch
input: 3x224x224
vars: {classes: 1000}
blocks:
  mixed c1 r3 c3 rd cd proj largest=false:
    - parallel concat:
        - conv_bn c1 1
        - conv_bn r3 1 -> conv_bn c3 3
        - conv_bn rd 1 -> conv_bn cd 3 -> conv_bn cd 3
        - maxpool 3 stride=1 pad=1 if largest
          -> avgpool 3 stride=1 pad=1 count_pad=false if not largest
          -> conv_bn proj 1
  reduction r3 c3 rd cd:
    - parallel concat:
        - conv_bn r3 1 -> conv_bn c3 3 2
        - conv_bn rd 1 -> conv_bn cd 3 -> conv_bn cd 3 2
        - maxpool 3 stride=2 ceil=true
layers:
  - conv_bn 64 7 2 -> maxpool 3 stride=2 ceil=true
  - conv_bn 64 1 -> conv_bn 192 3 -> maxpool 3 stride=2 ceil=true
  #       1x1  reduce, 3x3  reduce, two 3x3  after the pool
  - mixed  64    64     64    64     96        32
  - mixed  64    64     96    64     96        64
  - reduction   128    160    64     96
  - mixed 224    64     96    96    128       128
  - mixed 192    96    128    96    128       128
  - mixed 160   128    160   128    160        96
  - mixed  96   128    192   160    192        96
  - reduction   128    192   192    256
  - mixed 352   192    320   160    224       128
  - mixed 352   192    320   192    224       128  largest=true
  - globalavgpool -> dense classes softmax
