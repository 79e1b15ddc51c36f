"""The shapes that the one GPT class can take."""

from dataclasses import dataclass, replace

from engine.settings import LONGEST_CONTEXT


@dataclass(frozen=True)
class Config:
    vocabulary: int
    layers: int
    heads: int
    width: int
    hidden: int
    context: int
    item_end: int | None = None  # In a list, no token sees back past this one.
    heads_a_key: int = 1  # How many query heads share each head of keys and values.
    rotary: bool = False  # Otherwise positions have a learned embedding.
    rotary_base: float = 10_000.0
    gated: bool = False  # SwiGLU rather than GELU.
    tanh_gelu: bool = False  # GPT-2's approximation.
    tied: bool = False
    embedding_norm: bool = False  # An export can fold it into the table.
    epsilon: float = 1e-5
    centred: bool = True  # LayerNorm rather than RMSNorm.
    norm_gain: bool = True  # Inside the blocks. The final norm always has one.
    norm_bias: bool = True
    qkv_bias: bool = True
    out_bias: bool = True
    mlp_bias: bool = True
    head_bias: bool = True
    drops_attention_weights: bool = True
    drops_attention_output: bool = True
    drops_features: bool = False  # What the head reads.

    def __post_init__(self) -> None:
        sizes = self.vocabulary, self.layers, self.heads, self.width, self.hidden, self.context
        if (
            min(*sizes, self.heads_a_key) < 1
            or self.width % (self.heads * (2 if self.rotary else 1))
            or self.heads % self.heads_a_key
            or self.context > LONGEST_CONTEXT
            or not 0 <= (self.item_end or 0) < self.vocabulary
            or not (0 <= self.epsilon < 1 < self.rotary_base)
        ):
            raise ValueError(f"impossible sizes: {sizes}")

    @property
    def head_width(self) -> int:
        return self.width // self.heads

    @property
    def key_heads(self) -> int:
        return self.heads // self.heads_a_key

    @property
    def qkv_heads(self) -> tuple[int, int, int]:
        return self.heads, self.key_heads, self.key_heads

    @property
    def qkv_width(self) -> int:
        return sum(self.qkv_heads) * self.head_width

    @property
    def up_width(self) -> int:
        return self.hidden * (2 if self.gated else 1)

    @property
    def block_weights(self) -> int:
        return self.width * (self.qkv_width + self.width + self.up_width + self.hidden)

    @property
    def parameters(self) -> int:
        """Counted from the sizes, so that a model can be refused before it is allocated."""
        norm = self.width * (self.norm_gain + self.norm_bias)
        biases = self.qkv_width * self.qkv_bias + self.width * self.out_bias
        biases += (self.up_width + self.width) * self.mlp_bias
        tables = self.vocabulary * (self.width * (1 if self.tied else 2) + self.head_bias)
        positions = 0 if self.rotary else self.context * self.width
        final_norm = self.width * (1 + self.norm_bias)
        blocks = self.layers * (self.block_weights + biases + 2 * norm)
        return blocks + final_norm + tables + positions

    @property
    def active_weights(self) -> int:
        """The weights that every token is multiplied by."""
        return self.layers * self.block_weights + self.vocabulary * self.width

    def with_vocabulary(self, tokens: int) -> "Config":
        """subword-gpt, the one preset with a head bias, pads its table."""
        return replace(self, vocabulary=round_up(tokens, 64 if self.head_bias else 1))

    def training_flops(self, length: int) -> int:
        """Forward and backward, for one token in a row of this length."""
        return 6 * self.active_weights + 12 * self.layers * self.width * length


def preset_config(
    preset: str,
    *,
    vocabulary: int,
    layers: int,
    heads: int,
    width: int,
    context: int,
    bias: bool = True,
) -> Config:
    classic = Config(vocabulary, layers, heads, width, 4 * width, context)
    match preset:
        case "auto":
            # Llama's shape. A gainless LayerNorm, which is faster on a CPU, equals Llama's
            # RMSNorm once every matrix that writes to the residual stream is centred.
            return replace(
                classic,
                hidden=round_up(8 * width // 3, 32),
                rotary=True,
                gated=True,
                embedding_norm=True,
                norm_gain=False,
                norm_bias=False,
                out_bias=False,
                mlp_bias=False,
                head_bias=False,
                drops_attention_weights=False,
                drops_features=True,
            )
        case "char-gpt":
            return replace(
                classic,
                tied=True,
                qkv_bias=False,
                out_bias=False,
                head_bias=False,
                drops_attention_output=False,
            )
        case "subword-gpt":
            return replace(
                classic.with_vocabulary(vocabulary),
                epsilon=1e-6,
                norm_bias=bias,
                qkv_bias=bias,
                out_bias=bias,
            )
    raise ValueError(f"unknown preset: {preset}")


def round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple
