"""Which reader a SOURCE needs."""

import os
from collections.abc import Callable, Mapping

from cnncalc.bundled import bundled_paths
from cnncalc.diagnostics import Source, SpecError
from cnncalc.files import read_source
from cnncalc.layers import Shape
from cnncalc.network import Builder, Changes
from cnncalc.spec.reader import SpecReader, parse_spec, typed_shape
from cnncalc.wording import did_you_mean, quoted

Reader = Callable[[Builder], None]
Vars = Mapping[str, object] | None


def reader_for(source: object, vars: Vars = None) -> Reader:
    """The reader of a path, `-`, a bundled name, or a Source that holds a spec's text."""
    if isinstance(source, Source):
        return SpecReader(parse_spec(source), vars)
    if not isinstance(source, str | os.PathLike):
        raise SpecError(f"cannot read a network from {quoted(type(source).__name__)}")
    path = os.fspath(source)
    if path == "-" or (os.path.exists(path) and not os.path.isdir(path)):
        return reader_for(read_source(path), vars)
    return reader_for(bundled_source(path), vars)


def bundled_source(name: str) -> Source:
    paths = bundled_paths()
    plain = name.lower().replace("-", "_")
    if plain in paths:
        return Source(f"{plain}.yaml", read_source(paths[plain]).text)
    if os.path.isdir(name):
        raise SpecError("this is a folder, not a spec", file=name)
    advice = did_you_mean(plain, paths)
    if not advice and " " in name:
        advice = "to give a spec on the command line, put -e before it"
    raise SpecError(f"{quoted(name, 200)} is neither a file nor a bundled network", advice=advice)


def changes_for(input: object) -> Changes:
    """The changes for an input that the user gave: one shape, or a shape for each name."""
    if input is None:
        return Changes()
    shapes = input if isinstance(input, Mapping) else {None: input}
    typed: dict[str | None, Shape] = {name: typed_shape(shape) for name, shape in shapes.items()}
    return Changes(typed_inputs=typed)
