"""NumPy arrays as PyTorch tensors, and tensors on other devices."""

def moved(tensor: Any, device: Any, dtype_name: str | None, non_blocking: bool) -> Any:
    """The tensor on a device and of a dtype, either of which may be None."""
    dtype = None if dtype_name is None else getattr(torch, dtype_name, None)
    if dtype_name is not None and not isinstance(dtype, torch.dtype):
        raise Refusal(f"PyTorch has no {dtype_name}")
    if not (device is None or isinstance(device, (str, int, torch.device))):
        raise Refusal(f"{device!r} is no PyTorch device", 'pass one, or a name like "cpu"')
    return tensor.to(device=device, dtype=dtype, non_blocking=non_blocking)
