"""Keep start-up notices that no setting turns off out of notebooks and commands."""

import os
import sys
import warnings
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any


def start() -> None:
    warnings.filterwarnings("ignore", "IProgress not found")  # tqdm then draws its bars as text
    sys.meta_path.insert(0, _TensorFlowFinder())


class _TensorFlowFinder:
    def find_spec(self, name: str, *request: Any) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, *request) if name == "tensorflow" else None
        if spec and spec.origin:
            spec.loader = _SilentLoader(name, spec.origin)
        return spec


class _SilentLoader(SourceFileLoader):
    """TensorFlow's C++ logs to the file descriptor before it reads TF_CPP_MIN_LOG_LEVEL."""

    def exec_module(self, module: ModuleType) -> None:
        if os.environ.get("TF_CPP_MIN_LOG_LEVEL") == "0":  # the user wants to see it all
            return super().exec_module(module)
        errors, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, 2)
        try:
            super().exec_module(module)
        finally:
            os.dup2(errors, 2)
            os.close(errors)
            os.close(nowhere)
