"""A stand-in for a CUDA card, on torch's Python backend for `privateuse1`.

Its tensors hold real values in main memory, and follow CUDA's rules on what may meet what.
torch cannot unregister a backend, so `install` needs a process of its own.
"""

import torch
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import (
    _DummyBackendModule,
    _setup_privateuseone_for_python_backend,
)

NAME = "standin"
MEMORY = 8 * 2**30

aten = torch.ops.aten
_COPIES = (aten.copy_, aten._copy_from)
_INDEXING = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)
_CONVERSIONS = (aten.to, aten.type_as)
_libraries = []  # torch forgets a library's kernels when the library is collected.


class CardTensor(torch.Tensor):
    """`on_host` is the CPU tensor that holds the values."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, on_host):
        with torch.inference_mode(on_host.is_inference()):
            tensor = torch.Tensor._make_wrapper_subclass(
                cls,
                on_host.shape,
                strides=on_host.stride(),
                storage_offset=on_host.storage_offset(),
                dtype=on_host.dtype,
                device=torch.device(NAME, 0),
            )
        tensor.on_host = on_host
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operator, types, args=(), kwargs=None):
        return _run(operator, *args, **(kwargs or {}))

    def __repr__(self):
        return f"CardTensor({self.on_host!r})"

    def untyped_storage(self):
        """Saving a model looks here for tensors that share their memory."""
        return self.on_host.untyped_storage()

    def tolist(self):
        return self.on_host.tolist()

    def numpy(self, *, force=False):
        if force:
            return self.on_host.clone().numpy()
        raise TypeError(f"can't convert {self.device} device type tensor to numpy.")


def _check_devices(operator, args, kwargs):
    """As on CUDA, a CPU tensor may be copied, be a single number, or index one on the card."""
    if operator.overloadpacket in _COPIES:
        return
    if operator.overloadpacket in _INDEXING and isinstance(args[0], CardTensor):
        args = (args[0], *args[2:])
    tensors = [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
    on_cpu = [x for x in tensors if x.device.type == "cpu"]
    writes_to_cpu = operator._schema.is_mutable and any(x is args[0] for x in on_cpu)
    if writes_to_cpu or any(x.ndim > 0 for x in on_cpu):
        raise RuntimeError(
            f"Expected all tensors to be on the same device, but {operator} found {NAME} and cpu."
        )


def _run(operator, *args, **kwargs):
    """Any operator: check its devices, run it on the CPU, and put the results where they belong."""
    if operator.overloadpacket in _CONVERSIONS:
        return operator.decompose(*args, **kwargs)
    if operator.overloadpacket is aten._copy_from:
        source, target = args[:2]
        return _run(aten.copy_.default, target, source)
    _check_devices(operator, args, kwargs)
    destination = kwargs.get("device") or torch.device(NAME)
    if destination.type == NAME and "device" in kwargs:
        kwargs["device"] = torch.device("cpu")
    given = {id(_on_host(x)): x for x in tree_leaves((args, kwargs)) if torch.is_tensor(x)}
    args, kwargs = tree_map_only(CardTensor, _on_host, (args, kwargs))
    result = operator(*args, **kwargs)
    if destination.type != NAME:
        return result
    if operator._schema.is_mutable:
        return tree_map_only(torch.Tensor, lambda x: given[id(x)], result)
    return tree_map_only(torch.Tensor, CardTensor, result)


def _on_host(tensor):
    return tensor.on_host if isinstance(tensor, CardTensor) else tensor


class _Module(_DummyBackendModule):
    """What `torch.cuda` is to a real card."""

    def is_bf16_supported(self, including_emulation=True):
        return True

    def mem_get_info(self, device=None):
        return MEMORY, MEMORY

    def memory_reserved(self, device=None):
        return 0

    def memory_allocated(self, device=None):
        return 0

    def get_device_name(self, device=None):
        return "A stand-in card"

    def empty_cache(self):
        pass


def install():
    """From here on, itiviz takes the stand-in for its card, and runs on it what CUDA would run."""
    from itiviz.models import device

    _setup_privateuseone_for_python_backend(NAME, _Module())
    kernels = torch.library.Library("aten", "IMPL")
    for operator in _BACKEND_KERNELS:
        kernels.impl(operator, _kernel(operator), "PrivateUse1")
    _libraries.append(kernels)
    # Assigning to `.data`, as `Module.to` otherwise does, would leave `on_host` behind.
    torch.__future__.set_swap_module_params_on_conversion(True)
    torch.autograd.set_multithreading_enabled(False)
    # transformers' Trainer empties the allocator's cache, and a Python backend has no allocator.
    torch.accelerator.empty_cache = lambda: None
    device.CUDA = NAME


_BACKEND_KERNELS = (
    aten.empty.memory_format,
    aten.empty_strided.default,
    aten._copy_from.default,
    aten.arange.default,
    aten.arange.start,
    aten.arange.start_step,
    aten.eye.default,
    aten.eye.m,
)


def _kernel(operator):
    return lambda *args, **kwargs: _run(operator, *args, **kwargs)
