"""Traces the GPT's blocks into an ONNX graph of int8 products.

A block's own `forward` is run on symbols, with each of its leaves swapped for one that adds nodes.
Shapes: N tokens, S sets of adapters, C channels. Activations are (N, S, C), and attention takes
the sets for so many more heads. Up to the first adapter, all sets share the work of one.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from engine.model.architectures import StateDict
from engine.model.gpt import GPT, RMSNorm
from engine.model.quantisation import MATRIX, Affine, foldable_norm
from engine.model.weights import linear_layers

_MICROSOFT = "com.microsoft"
_OPSETS = [helper.make_opsetid("", 23), helper.make_opsetid(_MICROSOFT, 1)]
_IR_VERSION = 11
_INLINE_BYTES = 1024  # Larger constants are handed over beside the graph, and not serialised.
_ROW_SCALING_WEIGHTS = 5_000_000  # A smaller block would feel the cost of scaling in every layer.
_CONTEXT: Any = SimpleNamespace(precision=None, dropout=None)
ATTENTION_INPUTS = {
    "last_cell": TensorProto.INT32,
    "cells": TensorProto.INT32,
    "cos": TensorProto.FLOAT,
    "sin": TensorProto.FLOAT,
    "mask": TensorProto.FLOAT,
}


@dataclass(frozen=True)
class Symbol:
    graph: Graph
    name: str

    def __add__(self, other: Symbol | Tensor) -> Symbol:
        return self.graph.node("Add", self, other)

    def __mul__(self, other: Symbol | Tensor) -> Symbol:
        return self.graph.node("Mul", self, other)

    def __matmul__(self, other: Tensor) -> Symbol:
        return self.graph.node("MatMul", self, other)

    def reshape(self, *shape: int) -> Symbol:
        return self.graph.node("Reshape", self, torch.tensor(shape))

    def split(self, *sizes: int) -> list[Symbol]:
        return self.graph.nodes(len(sizes), "Split", self, torch.tensor(sizes), axis=-1)


class Graph:
    """An ONNX graph in the making. A tensor among a node's inputs becomes a constant."""

    def __init__(self) -> None:
        self.external: dict[str, np.ndarray] = {}
        self._proto = helper.make_graph([], "stage", [], [])
        self._count = 0

    def input(self, name: str, kind: int = TensorProto.FLOAT) -> Symbol:
        self._proto.input.append(helper.make_tensor_value_info(name, kind, None))
        return Symbol(self, name)

    def output(self, symbol: Symbol, name: str) -> None:
        [outputs] = [node.output for node in self._proto.node if symbol.name in node.output]
        outputs[list(outputs).index(symbol.name)] = name
        self._proto.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))

    def constant(self, tensor: Tensor) -> Symbol:
        name = self._new_name()
        array = (tensor.float() if tensor.is_floating_point() else tensor).contiguous().numpy()
        if array.nbytes < _INLINE_BYTES:
            self._proto.initializer.append(numpy_helper.from_array(array, name))
        else:
            kind = helper.np_dtype_to_tensor_dtype(array.dtype)
            stub = self._proto.initializer.add(name=name, dims=array.shape, data_type=kind)
            stub.data_location = TensorProto.EXTERNAL
            stub.external_data.add(key="location", value=name)
            self.external[name] = array
        return Symbol(self, name)

    def node(self, op: str, *inputs: Symbol | Tensor | None, **attributes: Any) -> Symbol:
        return self.nodes(1, op, *inputs, **attributes)[0]

    def nodes(
        self, count: int, op: str, *inputs: Symbol | Tensor | None, **attributes: Any
    ) -> list[Symbol]:
        """Add a node with so many outputs."""
        symbols = [self.constant(each) if isinstance(each, Tensor) else each for each in inputs]
        names = [symbol.name if symbol else "" for symbol in symbols]
        outputs = [self._new_name() for _ in range(count)]
        self._proto.node.append(helper.make_node(op, names, outputs, **attributes))
        return [Symbol(self, name) for name in outputs]

    def serialise(self) -> bytes:
        model = helper.make_model(self._proto, opset_imports=_OPSETS, ir_version=_IR_VERSION)
        return model.SerializeToString()

    def _new_name(self) -> str:
        self._count += 1
        return f"_{self._count}"


class _Leaf(nn.Module):
    def __init__(self, trace: Callable[[Symbol], Symbol]) -> None:
        super().__init__()
        self._trace = trace

    def forward(self, x: Symbol, *_: object) -> Symbol:
        return self._trace(x)


def sets_in_layer(layer: int, adapters: Sequence[StateDict]) -> int:
    """Count the sets that differ in a layer, which is one until an adapter has been passed."""
    layers = [int(name.split(".")[1]) for each in adapters for name in each if "blocks" in name]
    return len(adapters) if layers and layer >= min(layers) else 1


class Tracer:
    """Traces one stage, from the input "x" to the output "y". It uses up that part of `model`.

    `model` needs no weights. They are in `tensors`, as `quantise_weights` names them.
    """

    def __init__(
        self, model: GPT, tensors: Mapping[str, Tensor], adapters: Sequence[StateDict]
    ) -> None:
        self._graph = Graph()
        self._model = model
        self._config = model.config
        self._tensors = tensors
        self._adapters = adapters
        self._sets = 1

    def blocks(self, layers: range) -> Graph:
        graph = self._graph
        self._inputs = {name: graph.input(name, kind) for name, kind in ATTENTION_INPUTS.items()}
        self._sets = sets_in_layer(layers[0] - 1, self._adapters)
        x = graph.input("x")
        for layer in layers:
            x = self._widened(x, sets_in_layer(layer, self._adapters))
            prefix = f"blocks.{layer}"
            block: Any = self._model.blocks[layer]
            self._swap_leaves(
                [f"{prefix}.{name}" for name in linear_layers(block)],
                [f"{prefix}.attention_norm", f"{prefix}.mlp_norm"],
            )
            block.attention.attend = partial(self._attend, layer)
            block.mlp.activate = self._activate
            x = block.forward(x, _CONTEXT)
        graph.output(x, "y")
        return graph

    def head(self) -> Graph:
        self._sets = sets_in_layer(self._config.num_layers, self._adapters)
        x = self._widened(self._graph.input("x"), len(self._adapters))
        self._swap_leaves(["head"], ["final_norm"])
        model: Any = self._model
        self._graph.output(model.logits(model.final_norm(x)), "y")
        return self._graph

    def _widened(self, x: Symbol, sets: int) -> Symbol:
        if sets != self._sets:
            x = self._graph.node("Expand", x, torch.tensor([1, sets, 1]))
        self._sets = sets
        return x

    def _swap_leaves(self, linears: list[str], norms: list[str]) -> None:
        folded = {name: foldable_norm(self._model, name) for name in linears}
        leaves = {name: partial(self._linear, name, folded[name]) for name in linears}
        for name in norms:
            leaves[name] = partial(self._layer_norm, name, self._model.get_submodule(name))
        for name, trace in leaves.items():
            self._model.set_submodule(name, _Leaf(trace))

    def _layer_norm(self, name: str, norm: nn.Module, x: Symbol) -> Symbol:
        if isinstance(norm, RMSNorm):
            return x  # The next linear layer applies it, together with its own scale.
        weight = self._tensors.get(f"{name}.weight", torch.ones(self._config.hidden_size))
        bias = self._tensors.get(f"{name}.bias")
        return self._graph.node(
            "LayerNormalization", x, weight, bias, epsilon=self._config.norm_eps
        )

    def _rms_norm(self, x: Symbol, weight: Tensor) -> Symbol:
        return self._graph.node("RMSNormalization", x, weight, epsilon=self._config.norm_eps)

    def _linear(self, name: str, norm: str | None, x: Symbol) -> Symbol:
        affine = Affine(*(self._tensors[f"{name}.{field}"] for field in Affine._fields))
        if norm:
            scale = affine.input_scale / self._config.hidden_size**0.5
            x = self._rms_norm(x, scale)
            undo = self._tensors[f"{norm}.weight"].float() / scale
        else:
            x = x * affine.input_scale
            undo = 1 / affine.input_scale
        y = self._int8_matmul(name, x + affine.input_shift, affine)
        return self._add_adapters(name, x, undo, y)

    def _int8_matmul(self, name: str, x: Symbol, affine: Affine) -> Symbol:
        node = self._graph.node
        matmul = partial(node, "DynamicQuantizeMatMul", domain=_MICROSOFT)
        matrix = self._tensors[f"{name}.{MATRIX}"]
        has_uneven_rows = name.endswith("mlp.down")
        if self._config.block_weights < _ROW_SCALING_WEIGHTS and not has_uneven_rows:
            return matmul(x, matrix, affine.weight_scale, None, affine.bias)
        # It rounds all rows to one scale, at which a large row would drown the others.
        scales = node("ReduceMax", node("Abs", x), torch.tensor([-1])) + torch.tensor(1e-20)
        return matmul(node("Div", x, scales), matrix, affine.weight_scale) * scales + affine.bias

    def _add_adapters(self, name: str, x: Symbol, undo: Tensor, y: Symbol) -> Symbol:
        """Join all sets' adapters along their rank, and gate each set to its own."""
        owners = [index for index, each in enumerate(self._adapters) if f"{name}.lora_a" in each]
        if not owners:
            return y
        lora_as = [self._adapters[owner][f"{name}.lora_a"] for owner in owners]
        lora_b = torch.cat([self._adapters[owner][f"{name}.lora_b"] for owner in owners], 1)
        low_rank = x @ (torch.cat(lora_as) * undo).T
        if self._sets > 1:
            ranks = torch.tensor([len(lora_a) for lora_a in lora_as])
            is_own = torch.arange(self._sets)[:, None] == torch.tensor(owners).repeat_interleave(
                ranks
            )
            low_rank = low_rank * is_own.float()
        return y + low_rank @ lora_b.T

    def _activate(self, x: Symbol) -> Symbol:
        config = self._config
        if config.mlp_type != "swiglu":
            approximate = "tanh" if config.mlp_type == "gelu_tanh" else "none"
            return self._graph.node("Gelu", x, approximate=approximate)
        gate, value = x.split(config.intermediate_size, config.intermediate_size)
        return self._graph.node("QuickGelu", gate, alpha=1.0, domain=_MICROSOFT) * value

    def _attend(self, layer: int, qkv: Symbol, _: object) -> Symbol:
        graph = self._graph
        config = self._config
        q, k, v = qkv.split(*(heads * config.head_dim for heads in config.qkv_heads))
        num_heads = self._sets * config.num_heads
        num_kv_heads = self._sets * config.num_kv_heads
        y, keys, values = graph.nodes(
            3,
            "GroupQueryAttention",
            self._query_or_key(q, num_heads, f"blocks.{layer}.attention.q_norm"),
            self._query_or_key(k, num_kv_heads, f"blocks.{layer}.attention.k_norm"),
            v.reshape(1, -1, num_kv_heads * config.head_dim),
            graph.input(f"keys.{layer}"),
            graph.input(f"values.{layer}"),
            self._inputs["last_cell"],
            self._inputs["cells"],
            *[None] * 3,  # Its own RoPE ignores the positions of the first tokens that it is given.
            self._inputs["mask"],
            num_heads=num_heads,
            kv_num_heads=num_kv_heads,
            domain=_MICROSOFT,
        )
        graph.output(keys, f"new keys.{layer}")
        graph.output(values, f"new values.{layer}")
        return y.reshape(-1, self._sets, config.attention_size)

    def _query_or_key(self, x: Symbol, heads: int, norm: str) -> Symbol:
        config = self._config
        if config.qk_norm:
            x = self._rms_norm(x.reshape(-1, config.head_dim), self._tensors[f"{norm}.weight"])
        x = x.reshape(1, -1, heads * config.head_dim)
        if config.position_type != "rope":
            return x
        rotations = self._inputs["cos"], self._inputs["sin"]
        return self._graph.node("RotaryEmbedding", x, *rotations, interleaved=1, num_heads=heads)
