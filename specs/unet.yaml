# U-Net: Ronneberger, Fischer and Brox 2015, "U-Net: Convolutional Networks for
# Biomedical Image Segmentation".
# The way down finds what is in the image, and the way up says where. Skips hand
# the fine detail across, so that every pixel gets its own class.
# This is the paper's network. Nothing is padded, so the skips must be cropped
# and the output is smaller than the input.
name: unet
framework: torch
input: 1x572x572
vars: {classes: 2}
blocks:
  double c:
    - conv c 3 relu -> conv c 3 relu
  up c skip:
    - upsampled = convtranspose c 2 stride=2
    - skip -> crop like=upsampled -> concat upsampled -> double c
layers:
  - down1 = double 64
  - down2 = maxpool 2 -> double 128
  - down3 = maxpool 2 -> double 256
  - down4 = maxpool 2 -> double 512
  - maxpool 2 -> double 1024
  - up 512 down4 -> up 256 down3 -> up 128 down2 -> up 64 down1
  - conv classes 1 softmax
