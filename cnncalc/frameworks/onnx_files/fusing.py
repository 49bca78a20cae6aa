"""Putting back together the layers that an exporter wrote as several nodes."""

from collections import defaultdict
from math import isclose, sqrt

from cnncalc.frameworks.onnx_files.graph import Graph, Op


def fused(graph: Graph) -> Graph:
    """The graph with each such group as one node, which stands where the group's last one stood."""
    fuser = _Fuser(graph)
    for op in graph.ops:
        if len(op.inputs) != 2 or op.type not in ("Add", "Mul"):
            continue
        for first, second in (op.inputs, op.inputs[::-1]):
            rules = (fuser.bias,) if op.type == "Add" else (fuser.gate, fuser.gelu)
            if any(rule(op, first, second) for rule in rules):
                break
    return graph._replace(ops=[op for op in graph.ops if op not in fuser.absorbed])


class _Fuser:
    def __init__(self, graph: Graph) -> None:
        self.constants = dict(graph.constants)
        self.makers = {op.outputs[0]: op for op in graph.ops}
        self.uses: dict[str, int] = defaultdict(int, dict.fromkeys(graph.outputs, 1))
        self.absorbed: set[Op] = set()
        for op in graph.ops:
            for name in op.reads:
                self.uses[name] += 1
            if op.type == "Identity" and op.inputs and op.inputs[0] in self.constants:
                self.constants[op.outputs[0]] = self.constants[op.inputs[0]]

    def inner(self, name: str, type: str, inputs: int) -> Op | None:
        """The node that makes a tensor, if it is of this type and nothing else needs it."""
        op = self.makers.get(name)
        fits = op and op.type == type and len(op.inputs) == inputs and self.uses[name] == 1
        return op if fits else None

    def beside(self, op: Op | None, number: float) -> str | None:
        """The other input of a node that has this number as one of its two."""
        for slot in () if op is None else (1,) if op.type == "Div" else (0, 1):
            assert op
            found = self.constants.get(op.inputs[slot])
            is_number = found and found.role != "learned" and found.shape in ((), (1,))
            if found and is_number and isclose(found.values()[0], number, rel_tol=1e-6):
                return op.inputs[1 - slot]
        return None

    def become(self, op: Op, type: str, inputs: list[str], *parts: Op | None) -> bool:
        op.type, op.inputs = type, inputs
        self.absorbed.update(part for part in parts if part)
        return True

    def bias(self, add: Op, product: str, bias: str) -> bool:
        """x·W + b is one dense layer."""
        matmul = self.inner(product, "MatMul", 2)
        if not matmul or matmul.inputs[0] in self.constants:
            return False
        weight, offsets = self.constants.get(matmul.inputs[1]), self.constants.get(bias)
        if not (
            weight and offsets and len(weight.shape) == 2 and offsets.shape == weight.shape[1:]
        ):
            return False
        add.name = matmul.name
        return self.become(add, "MatMul", [*matmul.inputs, bias], matmul)

    def gate(self, mul: Op, x: str, gate: str) -> bool:
        """x × sigmoid(x) is SiLU, and x × hardsigmoid(x) is hard swish."""
        soft, hard = self.inner(gate, "Sigmoid", 1), self.inner(gate, "HardSigmoid", 1)
        if x in self.constants:
            return False
        if soft and soft.inputs == [x]:
            return self.become(mul, "Swish", [x], soft)
        if not hard or hard.inputs != [x] or hard.attributes.get("beta", 0.5) != 0.5:
            return False
        is_sixth = isclose(hard.attributes.get("alpha", 0), 1 / 6, rel_tol=1e-6)
        return is_sixth and self.become(mul, "HardSwish", [x], hard)

    def gelu(self, mul: Op, first: str, second: str) -> bool:
        """x × (1 + erf(x/√2)) × 0.5, in either grouping. ONNX has GELU only from opset 20."""
        product = self.inner(first, "Mul", 2)
        if not product:
            return False
        if self.beside(mul, 0.5) == first:
            pairs = [product.inputs, product.inputs[::-1]]
        else:
            pairs = [[second, self.beside(product, 0.5) or ""]]
        for x, factor in pairs:
            add = self.inner(factor, "Add", 2)
            erf = self.inner(self.beside(add, 1) or "", "Erf", 1)
            divide = self.inner(erf.inputs[0], "Div", 2) if erf else None
            if self.beside(divide, sqrt(2)) == x and x not in self.constants:
                return self.become(mul, "Gelu", [x], product, add, erf, divide)
        return False
