# DenseNet-121: Huang et al. 2017, "Densely Connected Convolutional Networks".
# Where ResNet adds, DenseNet concatenates. Every layer of a block sees all the
# earlier ones, so each needs to bring only `growth` new channels.
# This is torchvision's densenet121.
name: densenet121
framework: torch
input: 3x224x224
vars: {classes: 1000, growth: 32}
blocks:
  transition:  # halves the channels and the size
    - batchnorm -> relu -> conv C//2 1 bias=false -> avgpool 2
layers:
  - conv_bn 64 7 2 -> maxpool 3 stride=2 pad=1
  - dense_block 6 growth -> transition
  - dense_block 12 growth -> transition
  - dense_block 24 growth -> transition
  - dense_block 16 growth -> batchnorm -> relu
  - globalavgpool -> dense classes
