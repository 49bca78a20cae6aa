"""What PyTorch itself says of a module, to compare cnncalc with."""

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

import cnncalc
from cnncalc.frameworks.torch_ops import flattened


def run(module, *shapes):
    """A real forward pass on two samples: its inputs, outputs, MACs and each call's shape."""
    calls, hooks = {}, []
    for path, layer in module.named_modules():
        if type(layer).__module__.startswith("torch.nn") and not list(layer.children()):

            def record(layer, inputs, output, path=path):
                calls.setdefault(path, tuple(output.shape[1:]) or (1,))

            if not isinstance(layer, torch.nn.Identity | torch.nn.Sequential):
                hooks.append(layer.register_forward_hook(record))
    torch.manual_seed(0)
    inputs = [torch.randn(2, *shape) for shape in shapes]
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        outputs = list(flattened(module.eval()(*[x.clone() for x in inputs])))
    for hook in hooks:
        hook.remove()
    return inputs, outputs, counter.get_total_flops() // 4, calls


def assert_matches(network, module, *shapes, values=False):
    assert not network.diagnostics
    inputs, outputs, macs, calls = run(module, *shapes)
    shape_of = {node.name: node.shape for node in network.layers}
    assert {path: shape_of.get(path) for path in calls} == calls
    assert [n.shape for n in network.outputs] == [tuple(y.shape[1:]) or (1,) for y in outputs]
    assert network.counts.params == sum(p.numel() for p in module.parameters())
    trainable = sum(p.numel() for p in module.parameters() if p.requires_grad)
    assert network.counts.trainable == trainable
    assert network.macs == macs
    if values:
        weights = None if network.stored_weights else module.state_dict()
        ours = cnncalc.Runner(network, weights)(inputs[0].numpy())
        for mine, theirs in zip(flattened(ours), outputs, strict=True):
            tolerance = 1e-3 * float(theirs.abs().max())
            np.testing.assert_allclose(mine.reshape(theirs.shape), theirs, atol=tolerance)
