# GoogLeNet, or Inception v1: Szegedy et al. 2015, "Going Deeper with
# Convolutions".
# Why choose a kernel size? Each module runs several side by side, and 1x1
# convolutions thin the channels first so that the large ones stay cheap.
# This is the paper's table, without the auxiliary heads that help in training.
# torchvision's differs: it has batch norm, and 3x3 kernels in place of 5x5.
name: googlenet
framework: torch
input: 3x224x224
vars: {classes: 1000}
layers:
  - conv 64 7 stride=2 pad=3 relu -> maxpool 3 stride=2 ceil=true -> lrn 5
  - conv 64 1 relu -> conv 192 3 pad=1 relu -> lrn 5
  - maxpool 3 stride=2 ceil=true
  #           1x1  reduce, 3x3  reduce, 5x5  after the pool
  - inception  64    96    128    16     32    32
  - inception 128   128    192    32     96    64
  - maxpool 3 stride=2 ceil=true
  - inception 192    96    208    16     48    64
  - inception 160   112    224    24     64    64
  - inception 128   128    256    24     64    64
  - inception 112   144    288    32     64    64
  - inception 256   160    320    32    128   128
  - maxpool 3 stride=2 ceil=true
  - inception 256   160    320    32    128   128
  - inception 384   192    384    48    128   128
  - globalavgpool -> dropout 0.4 -> dense classes softmax
