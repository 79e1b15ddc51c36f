"""Pretrained bases: their downloads, their room on disk, and the choice of the large one."""
