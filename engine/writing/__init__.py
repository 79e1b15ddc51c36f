"""Text generation: decoding, sampling, stopping and the copy check. Start at `writer.py`."""
