# A first network for 28×28 digits: one convolution, one pool and a classifier.
name: mnist
input: 28x28x1
vars: {classes: 10}
layers:
  - conv 32 3x3 relu
  - maxpool 2
  - flatten
  - dense classes softmax
