"""The shapes that the one GPT class can take, and the three presets."""

from dataclasses import dataclass, replace
from typing import Literal

from engine.settings import LONGEST_CONTEXT

ArchitectureName = Literal["llama", "qwen2", "qwen3", "gpt2"]


@dataclass(frozen=True, kw_only=True)
class GPTConfig:
    """The defaults are GPT-2's, with a head of its own."""

    architecture: ArchitectureName  # What it is to transformers and llama.cpp.
    vocab_size: int
    num_layers: int
    num_heads: int
    num_kv_heads: int  # Fewer than `num_heads` is grouped-query attention.
    head_dim: int
    hidden_size: int
    intermediate_size: int
    context_length: int
    item_end_id: int | None = None  # In a list, no token attends to anything before this one.
    vocab_multiple: int = 1  # The embedding is padded to a multiple of this.
    position_type: Literal["learned", "rope"] = "learned"
    rope_theta: float = 10_000.0
    mlp_type: Literal["gelu", "gelu_tanh", "swiglu"] = "gelu"
    norm_type: Literal["layer_norm", "rms_norm"] = "layer_norm"
    norm_eps: float = 1e-5
    tie_embeddings: bool = False
    embedding_norm: bool = False
    qk_norm: bool = False  # An RMSNorm of each head's query and key, before RoPE.
    norm_weight: bool = True  # Inside the blocks. The final norm always has one.
    norm_bias: bool = True
    qkv_bias: bool = True
    out_bias: bool = True
    mlp_bias: bool = True
    head_bias: bool = True
    dropout_attention_weights: bool = True
    dropout_attention_output: bool = True
    dropout_final_hidden: bool = False

    def __post_init__(self) -> None:
        sizes = (
            self.vocab_size,
            self.num_layers,
            self.num_heads,
            self.num_kv_heads,
            self.head_dim,
            self.hidden_size,
            self.intermediate_size,
            self.context_length,
            self.vocab_multiple,
        )
        if (
            min(sizes) < 1
            or (self.position_type == "rope" and self.head_dim % 2)
            or self.num_heads % self.num_kv_heads
            or self.context_length > LONGEST_CONTEXT
            or not 0 <= (self.item_end_id or 0) < self.vocab_size
            or not 0 <= self.norm_eps < 1 < self.rope_theta
        ):
            raise ValueError(f"impossible sizes: {sizes}")

    @property
    def qkv_heads(self) -> tuple[int, int, int]:
        return self.num_heads, self.num_kv_heads, self.num_kv_heads

    @property
    def qkv_size(self) -> int:
        return sum(self.qkv_heads) * self.head_dim

    @property
    def attention_size(self) -> int:
        return self.num_heads * self.head_dim

    @property
    def up_size(self) -> int:
        """The outputs of the MLP's first matrix, which for SwiGLU holds the gate too."""
        return self.intermediate_size * (2 if self.mlp_type == "swiglu" else 1)

    @property
    def block_weights(self) -> int:
        """The weights in one block's matrices."""
        sizes = self.qkv_size + self.attention_size + self.up_size + self.intermediate_size
        return self.hidden_size * sizes

    @property
    def active_weights(self) -> int:
        """The weights that every token is multiplied by."""
        return self.num_layers * self.block_weights + self.vocab_size * self.hidden_size

    @property
    def num_parameters(self) -> int:
        """Count them from the sizes, so that a model can be refused before it is allocated."""
        hidden = self.hidden_size
        in_a_block = [
            (True, self.block_weights),
            (self.norm_weight, 2 * hidden),
            (self.norm_bias, 2 * hidden),
            (self.qkv_bias, self.qkv_size),
            (self.qk_norm, 2 * self.head_dim),
            (self.out_bias, hidden),
            (self.mlp_bias, self.up_size + hidden),
        ]
        outside = [
            (True, self.vocab_size * hidden),
            (self.position_type == "learned", self.context_length * hidden),
            (True, hidden),
            (self.norm_bias, hidden),
            (not self.tie_embeddings, self.vocab_size * hidden),
            (self.head_bias, self.vocab_size),
        ]
        parts = outside + [(exists, self.num_layers * size) for exists, size in in_a_block]
        return sum(size for exists, size in parts if exists)

    def with_vocab_size(self, num_tokens: int) -> GPTConfig:
        return replace(self, vocab_size=round_up(num_tokens, self.vocab_multiple))

    def training_flops(self, seq_len: int) -> int:
        """Count a forward and a backward pass, for one token in a sequence of this length."""
        return 6 * self.active_weights + 12 * self.num_layers * self.attention_size * seq_len


def preset_config(
    preset: str,
    *,
    vocab_size: int,
    num_layers: int,
    num_heads: int,
    hidden_size: int,
    context_length: int,
    bias: bool = True,
) -> GPTConfig:
    if hidden_size % num_heads:
        raise ValueError(f"{num_heads} heads do not divide a width of {hidden_size}")
    gpt2 = GPTConfig(
        architecture="gpt2",
        vocab_size=vocab_size,
        num_layers=num_layers,
        num_heads=num_heads,
        num_kv_heads=num_heads,
        head_dim=hidden_size // num_heads,
        hidden_size=hidden_size,
        intermediate_size=4 * hidden_size,
        context_length=context_length,
    )
    match preset:
        case "auto":
            # A LayerNorm with no weight is faster on a CPU. It equals Llama's RMSNorm once
            # every matrix that writes to the residual stream is centred, as an export does.
            return replace(
                gpt2,
                architecture="llama",
                intermediate_size=round_up(8 * hidden_size // 3, 32),
                position_type="rope",
                mlp_type="swiglu",
                embedding_norm=True,
                norm_weight=False,
                norm_bias=False,
                out_bias=False,
                mlp_bias=False,
                head_bias=False,
                dropout_attention_weights=False,
                dropout_final_hidden=True,
            )
        case "char-gpt":
            return replace(
                gpt2,
                tie_embeddings=True,
                qkv_bias=False,
                out_bias=False,
                head_bias=False,
                dropout_attention_output=False,
            )
        case "subword-gpt":
            unpadded = replace(
                gpt2,
                vocab_multiple=64,
                norm_eps=1e-6,
                norm_bias=bias,
                qkv_bias=bias,
                out_bias=bias,
            )
            return unpadded.with_vocab_size(vocab_size)
    raise ValueError(f"unknown preset: {preset}")


def round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple
