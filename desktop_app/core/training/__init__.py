"""Reading the text to train on, and running the training."""
