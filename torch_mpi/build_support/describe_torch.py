"""Prints, as JSON, what the build needs to know about the installed PyTorch."""

import json
import re
from pathlib import Path

import torch
from torch.utils import cpp_extension

standards = re.findall(r"-std=c\+\+(\d\d)", Path(cpp_extension.__file__).read_text(encoding="utf-8"))
description = {
    "version": str(torch.__version__),
    "commit": torch.version.git_version,
    "cxx11_abi": torch.compiled_with_cxx11_abi(),
    "distributed": torch.distributed.is_available(),
    "standard": max(standards),
    "include_folders": cpp_extension.include_paths(),
    "library_folders": cpp_extension.library_paths(),
}
print(json.dumps(description))
