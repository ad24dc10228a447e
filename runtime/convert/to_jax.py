"""NumPy arrays as JAX arrays, and those on other devices."""

def moved(array: Any, device: Any, dtype_name: str | None, non_blocking: bool) -> Any:
    """The array on a device or a sharding, and of a dtype. JAX never blocks."""
    if dtype_name is not None:
        if jax.dtypes.canonicalize_dtype(dtype_name).name != dtype_name:
            raise Refusal(
                f"JAX has no {dtype_name} with x64 off",
                'call jax.config.update("jax_enable_x64", True)',
            )
        array = array.astype(dtype_name)
    if isinstance(device, str):
        device = _device_named(device)
    return array if device is None else jax.device_put(array, device)


def _device_named(name: str) -> Any:
    platform, _, number = name.partition(":")
    devices = jax.local_devices(backend=platform)
    if number and not (number.isdecimal() and int(number) < len(devices)):
        raise Refusal(
            f"JAX has no device {name!r}",
            f"choose from {platform}:0 to {platform}:{len(devices) - 1}",
        )
    return devices[int(number or 0)]
