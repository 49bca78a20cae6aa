"""A network as a YAML spec, or as PyTorch or Keras code.

Code is made in three stages. `convert` builds the same network in the other framework's axis order,
out of layers that the framework has (`*_layers`). `*_steps` spells each of those, and `blocks`
finds what repeats. `*_file` lays the result out.
"""

from cnncalc.network import Network


def export(network: Network, to: str) -> str:
    """The text of a file. `to` is yaml, torch or keras, and the network must have no fault."""
    if to == "yaml":
        from cnncalc.frameworks.export.spec_file import spec_text

        return spec_text(network)
    if to == "torch":
        from cnncalc.frameworks.export.torch_file import TorchFile

        return TorchFile(network).text()
    from cnncalc.frameworks.export.keras_file import KerasFile

    return KerasFile(network).text()
