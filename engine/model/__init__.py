"""The one GPT, its configurations, its KV cache, LoRA and quantisation."""
