"""Format 2: ``model.json`` describes the model, and its arrays lie beside it as NumPy files.

Each value that JSON lacks is an object with one key, which names its kind. Only what is no known
part becomes a pickle, which is not opened without trust.
"""

import json
import pickle
from typing import Any
from zipfile import ZipFile

import numpy as np
import pandas as pd
from scipy import sparse

from helpers.fingerprint.packing import has_address, pack
from helpers.saving import parts


def write(model: object, file: ZipFile) -> None:
    def beside(ending: str) -> str:
        return f"parts/{len(file.filelist)}.{ending}"

    def encode(value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, float, str):
            return value
        if kind is list:
            return [encode(item) for item in value]
        if kind is tuple:
            return {"tuple": encode(list(value))}
        if kind is dict:
            return {"dict": [encode(list(pair)) for pair in value.items()]}
        if isinstance(value, np.generic):
            return {"scalar": encode(np.asarray(value))}
        if kind is np.ndarray and value.dtype.hasobject:
            return {"objects": encode([list(value.ravel()), value.shape])}
        if kind is np.ndarray:
            with file.open(name := beside("npy"), "w", force_zip64=True) as member:
                np.save(member, value, allow_pickle=False)
            return {"array": name}
        if kind is sparse.csr_array:
            return {"sparse": encode([(value.data, value.indices, value.indptr), value.shape])}
        if kind is pd.DataFrame:
            columns = {name: column.to_numpy() for name, column in value.items()}
            return {"table": encode([columns, value.index.to_numpy(), value.index.name])}
        named = value if has_address(value) else kind
        name = parts.name_of(named.__module__, named.__qualname__)
        if name in parts.HOMES and parts.find(name) is named and not isinstance(value, type):
            whole = named is value
            return (
                {"function": name} if whole else {"part": encode([name, *parts.take_apart(value)])}
            )
        file.writestr(member_name := beside("pickle"), pack(value))
        return {"code": [member_name, getattr(value, "__qualname__", kind.__qualname__)]}

    file.writestr("model.json", json.dumps(encode(model)))


def read(file: ZipFile, trust: bool) -> Any:
    def decode(tagged: dict[str, Any]) -> Any:
        [(kind, content)] = tagged.items()
        match kind:
            case "tuple":
                return tuple(content)
            case "dict":
                return dict(content)
            case "scalar":
                return content[()]
            case "objects":
                return np.fromiter(content[0], object).reshape(content[1])
            case "array":
                with file.open(content) as member:
                    return np.lib.format.read_array(member, allow_pickle=False)
            case "sparse":
                return sparse.csr_array(*content)
            case "table":
                return pd.DataFrame(content[0], pd.Index(content[1], name=content[2]))
            case "function":
                return parts.function(content)
            case "part":
                return parts.put_together(*content)
            case "code" if trust:
                return pickle.loads(file.read(content[0]))
        raise parts.Untrusted(content[1]) if kind == "code" else KeyError(kind)

    return json.loads(file.read("model.json"), object_hook=decode)
