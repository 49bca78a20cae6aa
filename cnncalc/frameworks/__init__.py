"""What PyTorch and Keras call things, and the readers and writers that use those tables."""
