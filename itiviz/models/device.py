"""Where models run, and in which precision."""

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
"""The type of device that has memory of its own. Tests put a stand-in here."""

# The default check's models take 6.4 GB on a card with the larger writer, and up to 3.7 GB
# in main memory.
_CHECK_ON_CARD, _CHECK_IN_MEMORY = 6.8e9, 4.2e9
# What a small machine needs beside the weights: for a pass, or for the system too.
_SPARE_ON_CARD, _SPARE_IN_MEMORY = 0.8e9, 3e9
GPU_SHARE, MEMORY_SHARE = 0.7, 0.4


def is_cuda(device: torch.device) -> bool:
    return device.type == CUDA


def torch_cuda() -> Any:
    """`torch.cuda`."""
    return getattr(torch, CUDA)


def pick_device() -> torch.device:
    name = settings.device_name()
    if name in (None, CUDA) and torch_cuda().is_available():
        local = settings.rank("LOCAL_RANK")
        return torch.device(f"{CUDA}:{local % torch_cuda().device_count()}" if local else CUDA)
    if name is None:
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    if name.partition(":")[0] not in ("cpu", CUDA, "mps"):
        raise ItivizError(f"ITIVIZ_DEVICE must be cpu, cuda, cuda:N or mps, not {name!r}.")
    try:
        return torch.empty(1, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise ItivizError(f"ITIVIZ_DEVICE={name} cannot be used: {first_line(error)}") from error


def precision(device: torch.device | None = None) -> str:
    """The name of the dtype for arithmetic. Many CPUs run bfloat16 several times slower."""
    device = device or pick_device()
    if is_cuda(device):
        native = torch_cuda().is_bf16_supported(including_emulation=False)
        return "bfloat16" if native else "float16"
    return "bfloat16" if device.type == "mps" else "float32"


def training_precision(device: torch.device) -> str:
    """Gradients need no more than bfloat16, which is much faster on a CPU that is built for it."""
    native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return "bfloat16" if device.type == "cpu" and native else precision(device)


def default_model() -> str:
    """The larger one on a card that can hold it together with the checker's other models."""
    device = pick_device()
    if is_cuda(device) and model_budget(device) >= _CHECK_ON_CARD:
        return settings.GPU_MODEL
    return settings.CPU_MODEL


def memory(device: torch.device) -> tuple[int, int]:
    """Free and total bytes. MPS shares the system's memory."""
    if is_cuda(device):
        free, total = torch_cuda().mem_get_info(device)
        idle = torch_cuda().memory_reserved(device) - torch_cuda().memory_allocated(device)
        return free + idle, total
    system = psutil.virtual_memory()
    return system.available, system.total


def model_budget(device: torch.device) -> float:
    """Bytes for the weights that stay loaded: a share of the device's memory.

    On a small machine it is more, or a check would load its models again for every question.
    """
    _, total = memory(device)
    if is_cuda(device):
        return max(GPU_SHARE * total, min(_CHECK_ON_CARD, total - _SPARE_ON_CARD))
    return max(MEMORY_SHARE * total, min(_CHECK_IN_MEMORY, total - _SPARE_IN_MEMORY))


def input_device(module: Any) -> torch.device:
    """Offloaded weights are on no device, and accelerate brings them to the main one."""
    device: torch.device = module.device
    return pick_device() if device.type == "meta" else device


def fitting_device() -> torch.device:
    """For probes. MPS lacks some of the solvers."""
    device = pick_device()
    return device if is_cuda(device) else torch.device("cpu")


def batch_tokens(device: torch.device, config: Any) -> int:
    """Tokens for one forward pass. Packed attention is quadratic, so more is not always faster."""
    if device.type == "cpu":
        return 1_024
    bytes_a_token = 10 * config.vocab_size + 100 * config.hidden_size
    return int(min(max(memory(device)[0] / 2 / bytes_a_token, 128), 2_048))


def replay_budget(device: torch.device) -> float:
    """Bytes for the work that one shift leaves to the next."""
    return memory(device)[0] / 10 if is_cuda(device) else 400e6


def training_budget(device: torch.device) -> float:
    """Bytes for the work that one round of training leaves to the next."""
    return memory(device)[0] / 4 if is_cuda(device) else 1.5e9


def describe() -> str:
    device = pick_device()
    names = {"cpu": "The CPU", "mps": "Apple's GPU"}
    name = names.get(device.type) or torch_cuda().get_device_name(device)
    free, total = map(size_text, memory(device))
    return f"{name}, in {precision(device)}. {free} of {total} is free."


def release() -> None:
    """Hands the memory of dropped models back to the system."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":  # Which would keep gigabytes of freed weights.
        ctypes.CDLL(None).malloc_trim(0)
    if (kind := pick_device().type) != "cpu":
        getattr(torch, kind).empty_cache()
