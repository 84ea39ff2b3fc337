"""Effects on a GPU, through CUDA's driver API."""

import ctypes
import weakref
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from cuda.bindings import driver as cu  # type: ignore[import-untyped]

from lightstudio.core.errors import DeviceError, InputError
from lightstudio.effects.backend import (
    FORMATS,
    Backend,
    Parameter,
    Program,
    Storage,
    parameters_in,
)
from lightstudio.effects.launch import FLOAT4, UCHAR4, Launch, Layout
from lightstudio.effects.nvrtc import compile_for
from lightstudio.effects.script import read_binary
from lightstudio.native import abi
from lightstudio.native.cuda import CudaDevice
from lightstudio.native.device import Buffer

ARRAY_FORMATS = {
    "b1": cu.CUarray_format.CU_AD_FORMAT_UNSIGNED_INT8,
    "u1": cu.CUarray_format.CU_AD_FORMAT_UNSIGNED_INT8,
    "u4": cu.CUarray_format.CU_AD_FORMAT_UNSIGNED_INT32,
    "i4": cu.CUarray_format.CU_AD_FORMAT_SIGNED_INT32,
    "f2": cu.CUarray_format.CU_AD_FORMAT_HALF,
    "f4": cu.CUarray_format.CU_AD_FORMAT_FLOAT,
}

Handles = list[tuple[Callable[[Any], object], Any]]  # each with the call that destroys it


def _describe(status: Any) -> str:
    return str((cu.cuGetErrorString(status)[1] or b"an unknown error").decode())


class GpuBackend(Backend):
    device: CudaDevice

    def __init__(self, device: CudaDevice) -> None:
        super().__init__(device)
        self.stream = cu.CUstream(device.stream)
        card = self.checked(cu.cuDeviceGet(device.ordinal))
        self._context = self.checked(cu.cuDevicePrimaryCtxRetain(card))
        major, minor, self.pitch_alignment = (
            self.checked(cu.cuDeviceGetAttribute(attribute, card))
            for attribute in (
                cu.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                cu.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                cu.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT,
            )
        )
        self.capability: int = 10 * major + minor

    def checked(self, returned: tuple[Any, ...]) -> Any:
        """Each call returns its status, and then its results. This gives the first, if any."""
        if status := returned[0]:
            is_full = status == cu.CUresult.CUDA_ERROR_OUT_OF_MEMORY
            fix = "use a smaller --size" if is_full else "try --device cpu, which may say why"
            raise DeviceError(
                f"{self.device.name} failed in an effect ({_describe(status)}): {fix}"
            )
        return returned[1] if len(returned) > 1 else None

    def handles_for(self, owner: object) -> Handles:
        """A list whose handles are destroyed, last first, when the owner is collected."""
        handles: Handles = []
        weakref.finalize(owner, self._destroy, handles).atexit = False
        return handles

    def _destroy(self, handles: Handles) -> None:
        # The garbage collector may call this on any thread, which may be using another card.
        if handles and not cu.cuCtxPushCurrent(self._context)[0]:
            cu.cuStreamSynchronize(self.stream)
            for destroy, handle in reversed(handles):
                destroy(handle)
            cu.cuCtxPopCurrent()

    def make_current(self) -> None:
        self.checked(cu.cuCtxSetCurrent(self._context))

    def storage(self, layout: Layout, rows: Buffer | None = None) -> Storage:
        return _Storage(self, layout, rows)

    def program(self, kernel: Path, entry: str) -> Program:
        return _Program(self, kernel, entry)


class _Storage(Storage):
    """A pointer needs linear rows, and a surface needs a CUDA array. Each is allocated when it is
    first needed, and the contents are copied to the one that a launch uses."""

    def __init__(self, backend: GpuBackend, layout: Layout, rows: Buffer | None) -> None:
        super().__init__(layout)
        self._backend, self._rows = backend, rows
        self._handles = backend.handles_for(self)
        self._array: Any = None
        self._in_array = False
        self._surface = 0
        self._textures: dict[bool, int] = {}  # by whether they read the array
        self._copies: dict[bool, Any] = {}  # by whether they write the array
        self._surface_image = abi.Image()
        self._clear_args: abi.ConvertArgs | None = None
        shape, dtype, is_image = layout
        self._rows_suit_textures = is_image and shape[1] * dtype.size % backend.pitch_alignment == 0
        # Textures hold a 64-bit number as two words.
        self._lane, self._channels = (
            ("u4", 2 * dtype.lanes) if dtype.lane_size == 8 else (dtype.lane, dtype.lanes)
        )

    def _own(self, created: tuple[Any, ...], destroy: Callable[[Any], object]) -> Any:
        handle = self._backend.checked(created)
        self._handles.append((destroy, handle))
        return handle

    def _linear(self) -> Buffer:
        self._rows = self._rows or self._backend.device.empty(self.layout.size, np.uint8)
        return self._rows

    def _describe_copy(self, to_array: bool) -> Any:
        (height, width), dtype, _ = self.layout
        if self._array is None:
            shape = cu.CUDA_ARRAY3D_DESCRIPTOR()
            shape.Width, shape.Height, shape.Flags = width, height, cu.CUDA_ARRAY3D_SURFACE_LDST
            shape.Format, shape.NumChannels = ARRAY_FORMATS[self._lane], self._channels
            self._array = self._own(cu.cuArray3DCreate(shape), cu.cuArrayDestroy)
        copy, pitch, address = cu.CUDA_MEMCPY2D(), width * dtype.size, self._linear().address
        linear, array = cu.CUmemorytype.CU_MEMORYTYPE_DEVICE, cu.CUmemorytype.CU_MEMORYTYPE_ARRAY
        copy.WidthInBytes, copy.Height = pitch, height
        if to_array:
            copy.srcMemoryType, copy.srcDevice, copy.srcPitch = linear, address, pitch
            copy.dstMemoryType, copy.dstArray = array, self._array
        else:
            copy.srcMemoryType, copy.srcArray = array, self._array
            copy.dstMemoryType, copy.dstDevice, copy.dstPitch = linear, address, pitch
        return copy

    def _move(self, to_array: bool) -> None:
        if to_array != self._in_array:
            if to_array not in self._copies:
                self._copies[to_array] = self._describe_copy(to_array)
            self._backend.checked(cu.cuMemcpy2DAsync(self._copies[to_array], self._backend.stream))
            self._in_array = to_array

    def _resource(self) -> Any:
        """Describes whichever of the two holds the contents now."""
        resource = cu.CUDA_RESOURCE_DESC()
        if self._in_array:
            resource.resType = cu.CUresourcetype.CU_RESOURCE_TYPE_ARRAY
            resource.res.array.hArray = self._array
        else:
            resource.resType = cu.CUresourcetype.CU_RESOURCE_TYPE_PITCH2D
            (height, width), dtype, _ = self.layout
            rows = resource.res.pitch2D
            rows.devPtr, rows.pitchInBytes = self._linear().address, width * dtype.size
            rows.format, rows.numChannels = ARRAY_FORMATS[self._lane], self._channels
            rows.width, rows.height = width, height
        return resource

    def clear(self) -> None:
        backend = self._backend
        if self._in_array and self._clear_args:
            backend.device.run("convert", self._clear_args)
        elif size := self.layout.size:
            self._in_array = False
            backend.checked(cu.cuMemsetD8Async(self._linear().address, 0, size, backend.stream))

    def fill(self, data: bytes) -> None:
        # The driver has finished reading pageable memory by the time that it returns.
        address, stream = self._linear().address, self._backend.stream
        self._backend.checked(cu.cuMemcpyHtoDAsync(address, data, len(data), stream))

    def copy_from(self, other: Storage) -> None:
        if size := self.layout.size:
            self._in_array = False
            target, source, stream = self._linear().address, other.address(), self._backend.stream
            self._backend.checked(cu.cuMemcpyDtoDAsync(target, source, size, stream))

    def mark_rows_written(self) -> None:
        self._in_array = False

    def rows(self) -> Buffer:
        self._move(to_array=False)
        return self._linear()

    def texture(self) -> int:
        if not self._rows_suit_textures:
            self._move(to_array=True)
        if self._in_array not in self._textures:
            sampling = cu.CUDA_TEXTURE_DESC()
            sampling.addressMode = [cu.CUaddress_mode.CU_TR_ADDRESS_MODE_CLAMP] * 3
            sampling.flags = 0 if self._lane in ("f2", "f4") else cu.CU_TRSF_READ_AS_INTEGER
            created = cu.cuTexObjectCreate(self._resource(), sampling, None)
            self._textures[self._in_array] = int(self._own(created, cu.cuTexObjectDestroy))
        return self._textures[self._in_array]

    def surface(self) -> int:
        self._move(to_array=True)
        if not self._surface:
            created = cu.cuSurfObjectCreate(self._resource())
            self._surface = int(self._own(created, cu.cuSurfObjectDestroy))
            (height, width), dtype, _ = self.layout
            image = abi.Image(surface=self._surface, format=FORMATS.get(dtype.lane, 0))
            self._surface_image = image
            if dtype in (UCHAR4, FLOAT4):
                self._clear_args = abi.ConvertArgs(target=image, width=width, height=height)
        return self._surface

    def image(self) -> abi.Image:
        if self._in_array and (self._surface or self.surface()):
            return self._surface_image
        return super().image()


class _Program(Program):
    def __init__(self, backend: GpuBackend, kernel: Path, entry: str) -> None:
        self._backend = backend
        is_source = kernel.suffix.lower() == ".cu"
        name, code = (
            compile_for(backend.capability, kernel, entry)
            if is_source
            else (entry.encode(), read_binary(kernel))
        )
        status, module = cu.cuModuleLoadData(code)
        if status:
            raise InputError(
                f"{kernel}: this card cannot load it ({_describe(status)}): "
                f"build it for sm_{backend.capability}, with a CUDA no newer than the driver"
            )
        backend.handles_for(self).append((cu.cuModuleUnload, module))
        status, self._function = cu.cuModuleGetFunction(module, name)
        if status:
            raise InputError(
                f'{kernel}: there is no kernel "{entry}": declare it extern "C", or set entry'
            )
        self.parameters = self._signature(module) if is_source else self._sizes(kernel)
        self._last_launch: Launch | None = None

    def _signature(self, module: Any) -> list[Parameter]:
        address = self._backend.checked(cu.cuModuleGetGlobal(module, b"ls_signature"))
        words = np.zeros(256, np.int32)
        self._backend.checked(cu.cuMemcpyDtoH(words.ctypes.data, address, words.nbytes))
        return parameters_in(words.tolist())

    def _sizes(self, kernel: Path) -> list[Parameter]:
        if self._backend.checked(cu.cuDriverGetVersion()) < 12040:
            raise DeviceError(f"{kernel}: precompiled code needs NVIDIA's driver 550 or later")
        parameters = []
        for index in count():
            status, _, size = cu.cuFuncGetParamInfo(self._function, index)
            if status:
                break
            parameters.append(Parameter(size))
        return parameters

    def launch(self, launch: Launch, arguments: ctypes.Array[Any], bound: list[Storage]) -> None:
        function, stream, is_first = self._function, self._backend.stream, not self._last_launch
        if launch is not self._last_launch:
            self._last_launch = launch
            limit = cu.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
            if cu.cuFuncSetAttribute(function, limit, launch.shared)[0]:
                raise ValueError(f"this card has no {launch.shared:,} bytes to share: ask for less")
        geometry = *launch.grid, *launch.block, launch.shared
        (status,) = cu.cuLaunchKernel(function, *geometry, stream, ctypes.addressof(arguments), 0)
        if status:
            raise ValueError(f"it cannot start ({_describe(status)}): use a smaller block")
        # Most faults show in the first launch. Waiting for every one would leave the card idle.
        if is_first and (status := cu.cuStreamSynchronize(stream)[0]):
            raise ValueError(
                f"it stopped the card ({_describe(status)}): check its bounds; "
                "--device cpu may say more"
            )
