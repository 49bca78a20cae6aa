"""Keras 2 and 3 models, from `model.to_json()` or a .keras file. Keras itself is not needed."""

import json
from typing import Any

from cnncalc import limits
from cnncalc.diagnostics import Source, Span, SpecError
from cnncalc.frameworks.keras_files.reader import ConfigReader

WEIGHTS_NOTE = "The file's weights were not read, so `forward` uses random ones."


def config_reader(source: Source) -> ConfigReader:
    return ConfigReader(_parsed(source.text, source.name, source), source.name, source)


def archive_reader(path: str) -> ConfigReader:
    """A .keras file is a zip archive. Only its config.json is read, however large the weights."""
    import zipfile
    import zlib

    try:
        with zipfile.ZipFile(path) as archive, archive.open("config.json") as member:
            data = member.read(limits.FILE_BYTES + 1)
    except OSError as error:
        raise SpecError(f"cannot read the file: {error.strerror or error}", file=path) from None
    except KeyError:
        raise SpecError("this archive has no config.json in it", file=path) from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
        # Before 2.13, Keras wrote HDF5 under this ending.
        advice = "save it again with Keras 2.13 or later, or save `model.to_json()` as a .json file"
        raise SpecError("this is not a whole .keras archive", advice=advice, file=path) from None
    if len(data) > limits.FILE_BYTES:
        message = f"its config.json is too long: the limit is {limits.FILE_BYTES // 2**20} MB"
        raise SpecError(message, rule="too-large", file=path)
    return ConfigReader(_parsed(data, path), path, note=WEIGHTS_NOTE)


def _parsed(text: str | bytes, file: str, source: Source | None = None) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        span = Span(source, error.pos, error.pos + 1) if source else None
        raise SpecError(f"this is not valid JSON: {error.msg}", span, "", "syntax", file) from None
    except ValueError:
        message = "this is not valid JSON: it is not UTF-8, or has a number of endless length"
        raise SpecError(message, rule="syntax", file=file) from None
    except RecursionError:
        raise SpecError("the JSON nests too deeply", rule="too-large", file=file) from None
