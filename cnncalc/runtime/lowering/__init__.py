"""From a layer to the operations that compute it. Each kind registers one function with `lower`.

None of them reads the inferred output shape, which is what the pass is checked against.
"""

from cnncalc.runtime.lowering import by_value, moving, scaling, weighted
from cnncalc.runtime.lowering.site import Site, operations_of

__all__ = ["Site", "by_value", "moving", "operations_of", "scaling", "weighted"]
