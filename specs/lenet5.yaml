# LeNet-5: LeCun et al. 1998, "Gradient-Based Learning Applied to Document
# Recognition".
# Convolutions find local features; pooling makes them tolerant of small shifts.
# This is the classroom variant: max pools, and every filter sees all channels.
name: lenet5
input: 32x32x1
vars: {classes: 10}
layers:
  - conv 6 5x5 tanh -> maxpool 2
  - conv 16 5x5 tanh -> maxpool 2
  - flatten
  - dense 120 tanh -> dense 84 tanh -> dense classes softmax
