"""The safetensors files that hold models, bases and checkpoints, and their format versions."""
