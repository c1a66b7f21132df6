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


def pick_device() -> torch.device:
    name = settings.device_name()
    if name in (None, "cuda") and torch.cuda.is_available():
        local = settings.rank("LOCAL_RANK")
        return torch.device(f"cuda:{local % torch.cuda.device_count()}" if local else "cuda")
    if name is None:
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    if name.partition(":")[0] not in ("cpu", "cuda", "mps"):
        raise ItivizError(f"ITIVIZ_DEVICE must be cpu, cuda, cuda:N or mps, not {name!r}.")
    try:
        return torch.empty(1, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise ItivizError(f"ITIVIZ_DEVICE={name} cannot be used: {first_line(error)}") from error


def precision(device: torch.device | None = None) -> str:
    """The name of the dtype for arithmetic. Many CPUs run bfloat16 several times slower."""
    if (device := device or pick_device()).type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return "bfloat16" if native else "float16"
    return "bfloat16" if device.type == "mps" else "float32"


def training_precision(device: torch.device) -> str:
    """Gradients need no more than bfloat16, which is much faster on a CPU that is built for it."""
    native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return "bfloat16" if device.type == "cpu" and native else precision(device)


def default_model() -> str:
    return settings.GPU_MODEL if pick_device().type == "cuda" else settings.CPU_MODEL


def memory(device: torch.device) -> tuple[int, int]:
    """Free and total bytes. MPS shares the system's memory."""
    if device.type == "cuda":
        free, total = torch.cuda.mem_get_info(device)
        idle = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return free + idle, total
    system = psutil.virtual_memory()
    return system.available, system.total


def input_device(module: Any) -> torch.device:
    """Offloaded weights are on no device, and accelerate brings them to the main one."""
    device: torch.device = module.device
    return pick_device() if device.type == "meta" else device


def fitting_device() -> torch.device:
    """For probes. MPS lacks some of the solvers."""
    return device if (device := pick_device()).type == "cuda" else torch.device("cpu")


def batch_tokens(device: torch.device, config: Any) -> int:
    """Tokens for one forward pass. Packed attention is quadratic, so more is not always faster."""
    if device.type == "cpu":
        return 1_024
    bytes_a_token = 10 * config.vocab_size + 100 * config.hidden_size
    return int(min(max(memory(device)[0] / 2 / bytes_a_token, 128), 2_048))


def replay_budget(device: torch.device) -> float:
    """Bytes for the work that one shift leaves to the next."""
    return memory(device)[0] / 10 if device.type == "cuda" else 400e6


def training_budget(device: torch.device) -> float:
    """Bytes for the work that one round of training leaves to the next."""
    return memory(device)[0] / 4 if device.type == "cuda" else 1.5e9


def describe() -> str:
    device = pick_device()
    names = {"cpu": "The CPU", "mps": "Apple's GPU"}
    name = names.get(device.type) or torch.cuda.get_device_name(device)
    free, total = map(size_text, memory(device))
    return f"{name}, in {precision(device)}. {free} of {total} is free."


def release() -> None:
    """Hands the memory of dropped models back to the system."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":  # Which would keep gigabytes of freed weights.
        ctypes.CDLL(None).malloc_trim(0)
    if (kind := pick_device().type) != "cpu":
        getattr(torch, kind).empty_cache()
