"""PyTorch's chains under torch.compile, in its default mode."""

import os
from functools import partial

from harness import prepare_side_by_side, serve

# Each job has a process already, so none needs a pool of compilers.
os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
prepare_side_by_side()

import pytorch_programs
from pytorch_data import VERSION, torch
from pytorch_peer import fused

wrap = partial(torch.compile, fullgraph=True, dynamic=False)
serve(
    f"torch.compile {VERSION}",
    {"fused": partial(fused, wrap=wrap), **pytorch_programs.works(wrap)},
    torch.cuda.synchronize,
)
