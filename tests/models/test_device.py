import pytest
import torch

from itiviz.core import settings
from itiviz.core.errors import ItivizError
from itiviz.models import device as devices
from itiviz.models.device import default_model, pick_device, precision


@pytest.mark.parametrize(
    ("setting", "cuda", "mps", "device", "model"),
    [
        ("", True, True, "cuda", settings.GPU_MODEL),
        ("", False, True, "mps", settings.CPU_MODEL),
        ("", False, False, "cpu", settings.CPU_MODEL),
        ("cpu", True, True, "cpu", settings.CPU_MODEL),
    ],
)
def test_the_best_device_is_used_unless_one_is_set(setting, cuda, mps, device, model, monkeypatch):
    monkeypatch.setenv("ITIVIZ_DEVICE", setting)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    monkeypatch.setattr(devices, "memory", lambda _: (24e9, 24e9))
    assert (pick_device().type, default_model()) == (device, model)


@pytest.mark.parametrize(
    ("setting", "message"),
    [("gpu", "must be cpu, cuda"), ("cuda:99", "cannot be used"), ("cpu:x", "cannot be used")],
)
def test_an_unusable_device_is_refused(setting, message, monkeypatch):
    monkeypatch.setenv("ITIVIZ_DEVICE", setting)
    with pytest.raises(ItivizError, match=f"ITIVIZ_DEVICE.*{message}"):
        pick_device()


@pytest.mark.parametrize(
    ("device", "bfloat16", "name"),
    [
        ("cpu", True, "float32"),
        ("mps", True, "bfloat16"),
        ("cuda", True, "bfloat16"),
        ("cuda", False, "float16"),
    ],
)
def test_precision_follows_the_device(device, bfloat16, name, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: bfloat16)
    assert precision(torch.device(device)) == name
