"""Where models run, and in which precision."""

import psutil
import torch

from itiviz.core import settings
from itiviz.core.errors import ItivizError, first_line


def pick_device() -> torch.device:
    name = settings.device_name()
    if name is None:
        if torch.cuda.is_available():
            return torch.device("cuda")
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    if name.partition(":")[0] not in ("cpu", "cuda", "mps"):
        raise ItivizError(f"ITIVIZ_DEVICE must be cpu, cuda, cuda:N or mps, not {name!r}.")
    try:
        return torch.empty(1, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise ItivizError(f"ITIVIZ_DEVICE={name} cannot be used: {first_line(error)}") from error


def precision(device: torch.device) -> str:
    """The name of the dtype for arithmetic. Many CPUs run bfloat16 several times slower."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return "bfloat16" if native else "float16"
    return "float16" if device.type == "mps" else "float32"


def default_model() -> str:
    return settings.GPU_MODEL if pick_device().type == "cuda" else settings.CPU_MODEL


def memory(device: torch.device) -> tuple[int, int]:
    """Free and total bytes. MPS shares the system's memory."""
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)
    system = psutil.virtual_memory()
    return system.available, system.total
