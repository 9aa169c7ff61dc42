"""What the Keras methods share: the training loop, optimizers, augmentation and backbones."""
