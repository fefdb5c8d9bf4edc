"""DeBERTa-v3 with the detector's two heads, as an ONNX graph for one unpadded input.

It takes the tokens' embeddings and the relative positions' rows, so that the table of embeddings,
which is most of the model, can stay on disk.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, TensorProto, helper, numpy_helper

from quco.verify.detector.positions import HEAD_SIZE, SCALE

Floats = NDArray[np.float32]

_EPSILON = 1e-7
_RUNTIME = "com.microsoft"


def model_of(weights: Callable[[str], Floats], depth: int, in_int8: bool) -> ModelProto:
    return _Graph(weights, in_int8).model(depth)


class _Graph:
    def __init__(self, weights: Callable[[str], Floats], in_int8: bool) -> None:
        self._weights, self._in_int8 = weights, in_int8
        self._model = helper.make_model(
            helper.make_graph([], "detector", [], []),
            ir_version=9,
            opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid(_RUNTIME, 1)],
        )
        self._graph = self._model.graph
        table = weights("encoder.rel_embeddings.weight")
        table = (table - table.mean(1, keepdims=True)) / table.std(1, keepdims=True)
        self._places = table * weights("encoder.LayerNorm.weight") + weights(
            "encoder.LayerNorm.bias"
        )
        self._heads = table.shape[1] // HEAD_SIZE

    def model(self, depth: int) -> ModelProto:
        value = helper.make_tensor_value_info
        self._graph.input.append(value("embedded", TensorProto.FLOAT, ["n", self._places.shape[1]]))
        self._graph.input.append(value("rows", TensorProto.INT64, ["twice n"]))
        states = self._normed("embeddings", "embedded")
        for number in range(depth - 1):
            states = self._layer(f"encoder.layer.{number}", states, states)
        marks = self._op("Sigmoid", self._float_linear("marks", states))
        # The classifier reads only the first token, so the last layer computes no other.
        first = self._layer(f"encoder.layer.{depth - 1}", self._cut(states, 0, [0], [1]), states)
        pooled = self._op("Gelu", self._float_linear("pooler.dense", first))
        chances = self._op("Softmax", self._float_linear("classifier", pooled))
        self._graph.output.extend(value(name, TensorProto.FLOAT, None) for name in (chances, marks))
        return self._model

    def _layer(self, name: str, asking: str, states: str) -> str:
        own = f"{name}.attention.self"
        scaled = self._scaled(states)
        from_asking = scaled if asking == states else self._scaled(asking)
        query = self._by_head(self._linear(f"{own}.query_proj", from_asking, SCALE))
        key, value = (
            self._by_head(self._linear(f"{own}.{part}_proj", scaled)) for part in ("key", "value")
        )
        by_position = self._by_position(own, query, key, is_whole=asking == states)
        scores = self._op("Sum", self._dots(query, key), *by_position)
        mixed = self._op("MatMul", self._op("Softmax", scores), value)
        mixed = self._op("Reshape", self._op("Transpose", mixed, perm=[1, 0, 2]), [0, -1])
        states = self._added(f"{name}.attention.output", mixed, asking)
        wide = self._op("Gelu", self._linear(f"{name}.intermediate.dense", self._scaled(states)))
        return self._added(f"{name}.output", wide, states)

    def _by_position(self, own: str, query: str, key: str, is_whole: bool) -> tuple[str, str]:
        """Each query against its distance to each key, and each key against that to each query."""
        count, backwards = self._op("Shape", key, start=1, end=2), self._backwards("rows")
        if is_whole:
            of_queries = self._dots(query, self._positions(f"{own}.key_proj", backwards, 1))
            of_keys = self._dots(key, self._positions(f"{own}.query_proj", "rows", SCALE))
            turned = self._op("Transpose", self._skewed(of_keys, count), perm=[0, 2, 1])
            return self._skewed(of_queries, count), turned
        from_first = self._backwards(self._cut("rows", 0, [0], count))
        places = self._positions(f"{own}.query_proj", from_first, SCALE)
        of_keys = self._op("ReduceSum", self._op("Mul", key, places), [2], keepdims=0)
        of_query = self._dots(query, self._positions(f"{own}.key_proj", from_first, 1))
        return of_query, self._op("Unsqueeze", of_keys, [1])

    def _backwards(self, rows: str) -> str:
        return self._op("Slice", rows, [-1], [-(2**62)], [0], [-1])

    def _positions(self, projection: str, rows: str, factor: float) -> str:
        table = self._places @ self._weights(f"{projection}.weight").T
        table = (table + self._weights(f"{projection}.bias")) * np.float32(factor)
        by_head = table.reshape(-1, self._heads, HEAD_SIZE).transpose(1, 0, 2)
        return self._op("Gather", by_head, rows, axis=1)

    def _skewed(self, band: str, count: str) -> str:
        """result[i, j] = band[i, n - 1 - i + j], by reshaping: gathering is many times slower."""
        start = self._op("Sub", count, [1])
        width = self._op("Sub", self._op("Shape", band, start=2), [1])
        end = self._op("Add", start, self._op("Mul", count, width))
        flat = self._cut(self._op("Reshape", band, [0, -1]), 1, start, end)
        shape = self._op("Concat", [self._heads], count, width, axis=0)
        return self._cut(self._op("Reshape", flat, shape), 2, [0], count)

    def _added(self, name: str, states: str, residual: str) -> str:
        dense = self._linear(f"{name}.dense", self._scaled(states))
        return self._normed(name, self._op("Add", dense, residual))

    def _normed(self, name: str, states: str) -> str:
        factors = (self._weights(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        return self._op("LayerNormalization", states, *factors, epsilon=_EPSILON)

    def _scaled(self, states: str) -> tuple[str, str]:
        """Each token gets its own scale: a few have outliers that would round the rest to zero."""
        if not self._in_int8:
            return states, ""
        highest, lowest = (self._op(kind, states, [1]) for kind in ("ReduceMax", "ReduceMin"))
        peaks = self._op("Max", highest, self._op("Neg", lowest), np.array([1e-9], np.float32))
        return self._op("Div", states, peaks), peaks

    def _linear(self, name: str, scaled: tuple[str, str], factor: float = 1) -> str:
        states, peaks = scaled
        weight = self._weights(f"{name}.weight").T * np.float32(factor)
        if self._in_int8:
            # Without VNNI, x86 adds two neighbours' products in 16 bits, which must not overflow.
            neighbours = np.abs(weight[::2] + weight[1::2]).max(0)
            step = np.maximum(neighbours, np.abs(weight).max(0)).clip(1e-9) / 127
            rounded = np.rint(weight / step).astype(np.int8)
            product = self._op("DynamicQuantizeMatMul", states, rounded, step, domain=_RUNTIME)
            product = self._op("Mul", product, peaks)
        else:
            product = self._op("MatMul", states, weight)
        return self._op("Add", product, self._weights(f"{name}.bias") * np.float32(factor))

    def _float_linear(self, name: str, states: str) -> str:
        weight, bias = self._weights(f"{name}.weight"), self._weights(f"{name}.bias")
        return self._op("Gemm", states, weight, bias, transB=1)

    def _by_head(self, states: str) -> str:
        split = self._op("Reshape", states, [0, self._heads, HEAD_SIZE])
        return self._op("Transpose", split, perm=[1, 0, 2])

    def _dots(self, left: str, right: str) -> str:
        return self._op("FusedMatMul", left, right, transB=1, domain=_RUNTIME)

    def _cut(self, tensor: str, axis: int, start: Any, end: Any) -> str:
        return self._op("Slice", tensor, start, end, [axis])

    def _op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """An input is another node's result, or a constant."""
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        result = f"{kind}.{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(kind, names, [result], **attributes))
        return result

    def _constant(self, value: Any) -> str:
        name = f"constant.{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(np.ascontiguousarray(value), name))
        return name
