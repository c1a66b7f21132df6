"""Choosing the device and the precision that models run in, and how much memory they may take.

The device is the one in ITIVIZ_DEVICE, or else the best there is: CUDA, Apple's MPS, or the CPU.
Only a CUDA GPU has memory of its own. MPS shares the system's.

The memory limits leave room for the "checker", the part of itiviz that fact-checks the assumptions
in a question. It uses several models for each question.
"""

import ctypes
import gc
import platform
from typing import Any

import psutil
import torch

from itiviz.core import settings
from itiviz.core.errors import ItivizError, first_line
from itiviz.core.limits import size_text

CUDA = "cuda"
"""The device type of a GPU. Tests that have no GPU put the name of a simulated one here."""

# The shares of a GPU's memory, and of the system's, that loaded models may take.
GPU_SHARE = 0.7
MEMORY_SHARE = 0.4
# Room for all of the checker's default models. They take up to 3.7 GB in main memory, and 6.4 GB on
# a GPU, where the default language model is a larger one.
_CHECKER_GPU_BYTES = 6.8e9
_CHECKER_CPU_BYTES = 4.2e9
# What must stay free beside the weights: for a forward pass, and on a CPU for the system too.
_SPARE_GPU_BYTES = 0.8e9
_SPARE_CPU_BYTES = 3e9


def is_cuda(device: torch.device) -> bool:
    return device.type == CUDA


def torch_cuda() -> Any:
    """Return `torch.cuda`, or in tests the module of the simulated GPU."""
    return getattr(torch, CUDA)


def pick_device() -> torch.device:
    """Return the device for models. Under `torchrun`, each process gets a GPU of its own."""
    name = settings.device_name()
    if name in (None, CUDA) and torch_cuda().is_available():
        local_rank = settings.rank("LOCAL_RANK")  # It is 0 outside torchrun.
        if not local_rank:
            return torch.device(CUDA)
        return torch.device(f"{CUDA}:{local_rank % torch_cuda().device_count()}")
    if name is None:
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")

    device_type, _, _ = name.partition(":")
    if device_type not in ("cpu", CUDA, "mps"):
        raise ItivizError(f"ITIVIZ_DEVICE must be cpu, cuda, cuda:N or mps, not {name!r}.")
    try:
        return torch.empty(1, device=name).device  # Making a tensor proves that it works.
    except (RuntimeError, AssertionError) as error:
        raise ItivizError(f"ITIVIZ_DEVICE={name} cannot be used: {first_line(error)}") from error


def input_device(module: Any) -> torch.device:
    """Return the device that a model's inputs must be on.

    Offloaded weights are on the meta device, and accelerate brings them to the main one.
    """
    device: torch.device = module.device
    return pick_device() if device.type == "meta" else device


def fitting_device() -> torch.device:
    """Return the device for fitting probes, the linear classifiers of a model's activations.

    It is never MPS, which lacks some of the linear algebra solvers.
    """
    device = pick_device()
    return device if is_cuda(device) else torch.device("cpu")


def precision(device: torch.device | None = None) -> str:
    """Return the name of the dtype for inference.

    Unless the user chooses, a CPU gets float32, as many CPUs run bfloat16 several times slower.
    """
    chosen = settings.precision_name()
    if chosen:
        return chosen
    device = device or pick_device()
    if is_cuda(device):
        has_bfloat16 = torch_cuda().is_bf16_supported(including_emulation=False)
        return "bfloat16" if has_bfloat16 else "float16"
    return "bfloat16" if device.type == "mps" else "float32"


def training_precision(device: torch.device) -> str:
    """Return the name of the dtype for computing gradients, where bfloat16 is precise enough."""
    if device.type == "cpu" and cpu_has_bfloat16():
        return "bfloat16"
    return precision(device)


def encoder_precision() -> str:
    """Return the name of the dtype for the models that embed, rerank and judge evidence.

    It is bfloat16 on a CPU that has instructions for it, unless the user chooses float32.
    """
    is_faster = pick_device().type == "cpu" and cpu_has_bfloat16()
    return "bfloat16" if is_faster and settings.precision_name() != "float32" else "float32"


def cpu_has_bfloat16() -> bool:
    """Return whether the CPU has instructions for bfloat16, which make it faster than float32.

    These two functions are private to torch, so they are called nowhere else.
    """
    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()


def default_model() -> str:
    """Return the name of the default language model.

    It is the larger of two on a GPU that can hold that one beside the checker's other models.
    """
    device = pick_device()
    if is_cuda(device) and model_budget(device) >= _CHECKER_GPU_BYTES:
        return settings.GPU_MODEL
    return settings.CPU_MODEL


def memory(device: torch.device) -> tuple[int, int]:
    """Return the free and the total bytes. What torch has reserved but does not use is free."""
    if is_cuda(device):
        free, total = torch_cuda().mem_get_info(device)
        unused = torch_cuda().memory_reserved(device) - torch_cuda().memory_allocated(device)
        return free + unused, total
    system = psutil.virtual_memory()
    return system.available, system.total


def model_budget(device: torch.device) -> float:
    """Return the bytes that the weights of all loaded models may take.

    It is a share of the device's memory. A small machine gets a larger share, up to what the
    checker's models need. Otherwise they would be dropped and loaded again for every question.
    """
    _, total = memory(device)
    if is_cuda(device):
        for_checker = min(_CHECKER_GPU_BYTES, total - _SPARE_GPU_BYTES)
        return max(GPU_SHARE * total, for_checker)
    for_checker = min(_CHECKER_CPU_BYTES, total - _SPARE_CPU_BYTES)
    return max(MEMORY_SHARE * total, for_checker)


def batch_tokens(device: torch.device, config: Any) -> int:
    """Return the most tokens for one forward pass: on a GPU, what fits half of its free memory.

    A batch's texts are joined into one long sequence. The cost of attention grows with the square
    of its length, so a larger batch is not always faster, and the number has an upper limit.
    """
    if device.type == "cpu":
        return 1_024
    free, _ = memory(device)
    # A rough allowance for one token's logits, and for its activations inside a layer.
    bytes_per_token = 10 * config.vocab_size + 100 * config.hidden_size
    fitting_tokens = free / 2 / bytes_per_token
    return int(min(max(fitting_tokens, 128), 2_048))


def replay_budget(device: torch.device) -> float:
    """Return the bytes for activations that are saved to speed up later passes over a text."""
    if is_cuda(device):
        free, _ = memory(device)
        return free / 10
    return 400e6


def training_budget(device: torch.device) -> float:
    """Return the bytes for activations that one round of training saves for the next."""
    if is_cuda(device):
        free, _ = memory(device)
        return free / 4
    return 1.5e9


def describe() -> str:
    """Return two sentences for users, on the device, its precision and its free memory."""
    device = pick_device()
    if device.type == "cpu":
        name = "The CPU"
    elif device.type == "mps":
        name = "Apple's GPU"
    else:
        name = torch_cuda().get_device_name(device)
    free, total = memory(device)
    return f"{name}, in {precision(device)}. {size_text(free)} of {size_text(total)} is free."


def release() -> None:
    """Hand the memory of dropped models back to the system."""
    gc.collect()
    trim_heap()
    device_type = pick_device().type
    if device_type != "cpu":
        getattr(torch, device_type).empty_cache()


def trim_heap() -> None:
    """Hand freed main memory back to the system. glibc's allocator would keep gigabytes of it."""
    libc_name, _ = platform.libc_ver()
    if libc_name == "glibc":
        ctypes.CDLL(None).malloc_trim(0)  # `CDLL(None)` reaches this process's C library.
