"""The one GPT, from token ids to logits. Every preset and every base is a GPTConfig of it.

Shapes: B sequences of T tokens, C channels, H heads of size D, V tokens in the vocabulary.
Activations stay flat, as (B * T, C), except inside attention. The inner modules' `forward` is
called directly, because calling a module costs as much as a small operation.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.model import kernels
from engine.model.config import GPTConfig
from engine.model.kernels import Dropout, Precision, cast
from engine.model.kv_cache import Extensible, Slot, StaticKVCache


@dataclass(frozen=True)
class ForwardContext:
    """What every block needs to know about the current forward pass."""

    precision: Precision
    qkv_heads: tuple[int, int, int]
    qkv_shape: tuple[int, int, int, int]  # (B, T, the heads of q, k and v together, D)
    freqs_cis: Tensor | None
    mask: Tensor | None  # None is the causal mask.
    kv_slots: list[Slot] | None
    dropout: Dropout | None


class Linear(nn.Linear):
    def forward(self, x: Tensor, precision: Precision) -> Tensor:  # type: ignore[override]
        return precision.linear(x, self.weight, self.bias)

    def weight_and_bias(self) -> tuple[Tensor, Tensor | None]:
        """Return what the fused loss multiplies by, when this layer is the head."""
        return self.weight, self.bias


class LayerNorm(nn.LayerNorm):
    def forward(self, x: Tensor) -> Tensor:
        weight = cast(self.weight, x)
        bias = cast(self.bias, x)
        return torch.layer_norm(x, self.normalized_shape, weight, bias, self.eps)


class RMSNorm(nn.Module):
    def __init__(self, size: int, eps: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(size))
        self.sqrt_size = size**0.5
        self.eps = eps

    def forward(self, x: Tensor) -> Tensor:
        if not x.is_cpu:  # Torch's own is fused only on a GPU.
            return torch.rms_norm(x, self.weight.shape, cast(self.weight, x), self.eps)
        unit = kernels.l2_normalise(x, self.sqrt_size**2 * self.eps)
        return unit * cast(self.sqrt_size * self.weight, x)


def make_norm(config: GPTConfig, *, weight: bool) -> nn.Module:
    if config.norm_type == "rms_norm":
        return RMSNorm(config.hidden_size, config.norm_eps)
    return LayerNorm(
        config.hidden_size, config.norm_eps, elementwise_affine=weight, bias=config.norm_bias
    )


def rope_frequencies(config: GPTConfig) -> Tensor:
    """Return the angle by which RoPE (Su et al., 2021) turns each pair of channels per position."""
    pairs = config.head_dim // 2
    return config.rope_theta ** (-torch.arange(pairs) / pairs)


def rope_angles(config: GPTConfig) -> Tensor:
    return torch.outer(torch.arange(config.context_length), rope_frequencies(config))


def precompute_freqs_cis(config: GPTConfig) -> Tensor:
    """Return RoPE's rotations as complex numbers, (context, heads of q, k and v, D / 2).

    Those for the values are 1, so that one product rotates the whole fused projection.
    """
    rotations = torch.polar(torch.ones(()), rope_angles(config))
    is_rotated = torch.arange(sum(config.qkv_heads)) < config.num_heads + config.num_kv_heads
    return torch.where(is_rotated[:, None], rotations[:, None], 1)


def causal_mask(seq_len: int, cached: int, like: Tensor) -> Tensor:
    """Return scores (T, cached + T) to add, which hide the future."""
    return like.new_full((seq_len, cached + seq_len), -torch.inf).triu_(cached + 1)


def item_mask(is_end: Tensor, like: Tensor) -> Tensor:
    """Return scores (B, 1, T, T) to add, which hide the future and a list's other items."""
    items = is_end.cumsum(1)[:, None]
    is_same_item = items[..., None] == items[:, None]
    return torch.where(is_same_item, causal_mask(is_end.shape[1], 0, like), -torch.inf)


def attend(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, dropout: Dropout | None) -> Tensor:
    """Apply causal attention to q (B, T, H, D) and k, v (B, KV heads, cached + T, D)."""
    batch_size, seq_len, num_heads, head_dim = q.shape
    _, num_kv_heads, kv_len, _ = k.shape
    if seq_len == 1 and dropout is None:
        # With the heads of a group as the rows of one query, each key is read only once.
        grouped = q.view(batch_size, num_kv_heads, -1, head_dim)
        return functional.scaled_dot_product_attention(grouped, k, v, mask).reshape(batch_size, -1)
    q = q.transpose(1, 2)
    # Fused attention is slow in bfloat16 on a CPU, and only CUDA's has a fast dropout.
    is_fused = q.is_cuda or (dropout is None and q.dtype != torch.bfloat16)
    if mask is None and (kv_len > seq_len or not is_fused):
        mask = causal_mask(seq_len, kv_len - seq_len, q)
    if is_fused:
        y = functional.scaled_dot_product_attention(
            q,
            k,
            v,
            attn_mask=mask,
            dropout_p=dropout.rate if dropout else 0,
            is_causal=mask is None,
            enable_gqa=num_heads > num_kv_heads,
        )
    else:
        assert mask is not None
        y = kernels.unfused_attention(q, k, v, mask, dropout)
    return y.transpose(1, 2).reshape(batch_size * seq_len, -1)


class Attention(nn.Module):
    def __init__(self, config: GPTConfig, layer: int) -> None:
        super().__init__()
        self.config = config
        self.layer = layer
        self.qkv = Linear(config.hidden_size, config.qkv_size, bias=config.qkv_bias)
        self.out = Linear(config.attention_size, config.hidden_size, bias=config.out_bias)
        if config.qk_norm:
            self.q_norm = RMSNorm(config.head_dim, config.norm_eps)
            self.k_norm = RMSNorm(config.head_dim, config.norm_eps)

    def normalise_qk(self, qkv: Tensor) -> Tensor:
        q, k, v = qkv.split_with_sizes(self.config.qkv_heads, 2)
        q = self.q_norm(q.flatten(0, 2)).view(q.shape)
        k = self.k_norm(k.flatten(0, 2)).view(k.shape)
        return torch.cat([q, k, v], 2)

    def forward(self, x: Tensor, ctx: ForwardContext) -> Tensor:
        return self.out(self.attend(self.qkv(x, ctx.precision), ctx), ctx.precision)

    def attend(self, qkv: Tensor, ctx: ForwardContext) -> Tensor:
        qkv = qkv.view(ctx.qkv_shape)
        if self.config.qk_norm:
            qkv = self.normalise_qk(qkv)
        if ctx.kv_slots:
            slot, k, v = ctx.kv_slots[self.layer]
            num_heads, num_kv_heads, _ = ctx.qkv_heads
            qkv = kernels.apply_rope(qkv, ctx.freqs_cis)
            q, new_kv = qkv.split_with_sizes((num_heads, 2 * num_kv_heads), 2)
            slot.copy_(new_kv)  # k and v are views of the KV cache, so they now include it.
            if len(k) < len(q):  # In a unified cache, the rows are one masked sequence.
                q = q.flatten(0, 1)[None]
        else:
            q, k, v = kernels.apply_rope_and_split(qkv, ctx.freqs_cis, ctx.qkv_heads)
        dropout = ctx.dropout if self.config.dropout_attention_weights else None
        return attend(q, k, v, ctx.mask, dropout)


class MLP(nn.Module):
    def __init__(self, config: GPTConfig) -> None:
        super().__init__()
        self.activation = config.mlp_type
        self.up = Linear(config.hidden_size, config.up_size, bias=config.mlp_bias)
        self.down = Linear(config.intermediate_size, config.hidden_size, bias=config.mlp_bias)

    def forward(self, x: Tensor, ctx: ForwardContext) -> Tensor:
        return self.down(self.activate(self.up(x, ctx.precision)), ctx.precision)

    def activate(self, x: Tensor) -> Tensor:
        if self.activation == "swiglu":
            return kernels.swiglu(x)
        return functional.gelu(x, approximate="tanh" if self.activation == "gelu_tanh" else "none")


def add_residual(x: Tensor, update: Tensor, dropout: Dropout | None) -> Tensor:
    return x.addcmul(update, dropout.mask(update)) if dropout else x + update


class Block(nn.Module):
    def __init__(self, config: GPTConfig, layer: int) -> None:
        super().__init__()
        self.dropout_attention = config.dropout_attention_output
        self.attention_norm = make_norm(config, weight=config.norm_weight)
        self.attention = Attention(config, layer)
        self.mlp_norm = make_norm(config, weight=config.norm_weight)
        self.mlp = MLP(config)

    def forward(self, x: Tensor, ctx: ForwardContext) -> Tensor:
        update = self.attention.forward(self.attention_norm(x), ctx)
        x = add_residual(x, update, ctx.dropout if self.dropout_attention else None)
        update = self.mlp.forward(self.mlp_norm(x), ctx)
        return add_residual(x, update, ctx.dropout)


class GPT(nn.Module):
    freqs_cis: Tensor | None
    batch_copies = 1  # With several sets of adapters, a batch holds its rows once for each.

    def __init__(self, config: GPTConfig) -> None:
        super().__init__()
        self.config = config
        self.precision = Precision()
        self.tokens = nn.Embedding(config.vocab_size, config.hidden_size)
        self.positions = None
        if config.position_type == "learned":
            self.positions = nn.Embedding(config.context_length, config.hidden_size)
        self.blocks = nn.ModuleList(Block(config, layer) for layer in range(config.num_layers))
        self.final_norm = make_norm(config, weight=True)
        self.head: Linear | None = None
        if not config.tie_embeddings:
            self.head = Linear(config.hidden_size, config.vocab_size, bias=config.head_bias)
        freqs_cis = precompute_freqs_cis(config) if config.position_type == "rope" else None
        self.register_buffer("freqs_cis", freqs_cis, persistent=False)

    @property
    def device(self) -> torch.device:
        return self.tokens.weight.device

    def new_cache(self) -> StaticKVCache:
        like = self.tokens.weight[:0].to(self.precision.dtype)
        return StaticKVCache(self.config, self.batch_copies, like)

    def embed_tokens(
        self, ids: Tensor, positions: slice | Tensor, input_mask: Tensor | None = None
    ) -> Tensor:
        """Look ids (B, T) up. Where `input_mask` is false, the token's embedding is dropped."""
        x = self.tokens(ids)
        if self.config.embedding_norm:
            x = torch.layer_norm(x, x.shape[-1:])
        if input_mask is not None:
            x = x * input_mask.unsqueeze(-1)
        if self.positions:
            x = x + self.positions.weight[positions]
        return x.flatten(0, 1).to(self.precision.dtype)

    def embed(
        self,
        ids: Tensor,
        cache: Extensible | None = None,
        *,
        dropout: Dropout | None = None,
        input_mask: Tensor | None = None,
    ) -> tuple[Tensor, ForwardContext]:
        """Turn ids (B, T), which follow what the KV cache holds, into the first block's input."""
        config = self.config
        batch_size, seq_len = ids.shape
        positions, kv_slots, mask = cache.extend(seq_len) if cache else (slice(seq_len), None, None)
        x = self.embed_tokens(ids, positions, input_mask)
        if dropout:
            x = dropout(x)
        if config.item_end_id is not None and not cache:  # Decoding makes one item at a time.
            mask = item_mask(ids == config.item_end_id, x)
        ctx = ForwardContext(
            precision=self.precision,
            qkv_heads=config.qkv_heads,
            qkv_shape=(batch_size, seq_len, sum(config.qkv_heads), config.head_dim),
            freqs_cis=None if self.freqs_cis is None else self.freqs_cis[positions],
            mask=mask,
            kv_slots=kv_slots,
            dropout=dropout,
        )
        return x, ctx

    def hidden_states(
        self,
        ids: Tensor,
        cache: Extensible | None = None,
        *,
        dropout: Dropout | None = None,
        input_mask: Tensor | None = None,
    ) -> Tensor:
        """Run ids (B, T) up to the head. Returns (B * T, C)."""
        x, ctx = self.embed(ids, cache, dropout=dropout, input_mask=input_mask)
        for block in self.blocks:
            x = block.forward(x, ctx)
        x = self.final_norm(x)
        return dropout(x) if dropout and self.config.dropout_final_hidden else x

    def logits(self, hidden_states: Tensor) -> Tensor:
        if self.head:
            return self.head(hidden_states, self.precision)
        return self.precision.linear(hidden_states, self.tokens.weight, None)

    def forward(self, ids: Tensor, cache: Extensible | None = None) -> Tensor:
        """Return logits (B, T, V) for every position."""
        return self.logits(self.hidden_states(ids, cache)).unflatten(0, ids.shape)

    def prefill(self, ids: Tensor, cache: Extensible) -> None:
        """Add tokens to the KV cache, without paying for their logits."""
        self.hidden_states(ids, cache)

    def next_logits(self, ids: Tensor, cache: Extensible) -> Tensor:
        """Return logits (B, V) for the last position alone."""
        hidden_states = self.hidden_states(ids, cache).view(*ids.shape, -1)
        return self.logits(hidden_states[:, -1])

    def loss(
        self,
        ids: Tensor,
        targets: Tensor,
        *,
        dropout: Dropout | None = None,
        input_mask: Tensor | None = None,
    ) -> Tensor:
        """Return the mean cross-entropy of the targets."""
        hidden_states = self.hidden_states(ids, dropout=dropout, input_mask=input_mask)
        weight, bias = self.head.weight_and_bias() if self.head else (self.tokens.weight, None)
        return kernels.linear_cross_entropy(hidden_states, weight, bias, targets, self.precision)
