"""`Tensor`, the public face of a view."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import NDArray

from gpuwidget import dtypes
from gpuwidget.cuda import handover
from gpuwidget.cuda.device_name import CPU, Device, DeviceLike, cuda_index, tensor_device
from gpuwidget.cuda.stream_choice import as_native
from gpuwidget.cuda.streams import Stream
from gpuwidget.dtypes import DType
from gpuwidget.tensors import arithmetic, copies, display, layout, products, reductions, sharing
from gpuwidget.tensors.conversion import view_of_data
from gpuwidget.tensors.view import View, allocate, allocate_pinned

_NUMBERS = (int, float, np.generic)

_REDUCTION_ARGUMENTS = """

    Parameters
    ----------
    axis, dim : int or sequence of int, optional
        The axes to reduce, in NumPy's spelling or PyTorch's. By default it is all of them.
    keepdim, keepdims : bool
        Whether each reduced axis stays, with a size of 1.
    out : None
        It must be None, which is what NumPy's functions pass.
    dtype : numpy.dtype or str, optional
        Cast the elements to this first, and the result afterwards.
    """
_NEEDS_ELEMENTS = """
    Raises
    ------
    ValueError
        If a reduced axis is empty.
    """


class Shape(tuple[int, ...]):
    """A tuple that also equals the list of its sizes."""

    def __eq__(self, other: object) -> bool:
        return tuple.__eq__(self, tuple(other) if isinstance(other, list) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = tuple.__hash__


def _documented(method: Callable[..., Any], doc: str) -> Callable[..., Any]:
    method.__doc__ = doc
    return method


def _operator(ufunc: np.ufunc, form: str = "") -> Callable[[Any, Any], Any]:
    def method(self: Tensor, other: Any) -> Any:
        term = self._term(other)
        if term is None:
            return NotImplemented
        if form == "in place":
            arithmetic.calculate(ufunc, self._view, term, out=self._view)
            return self
        terms = (term, self._view) if form == "reflected" else (self._view, term)
        return self._wrap(arithmetic.calculate(ufunc, *terms))

    return method


def _operators(ufunc: np.ufunc) -> tuple[Callable[[Any, Any], Any], ...]:
    return _operator(ufunc), _operator(ufunc, "reflected"), _operator(ufunc, "in place")


def _function(ufunc: np.ufunc, doc: str) -> Callable[[Any], Any]:
    return _documented(lambda self: self._wrap(arithmetic.calculate(ufunc, self._view)), doc)


def _reduction(name: reductions.Reduction, summary: str) -> Callable[..., Any]:
    def method(
        self: Tensor,
        axis: reductions.Axes = None,
        keepdim: bool = False,
        *,
        dim: reductions.Axes = None,
        keepdims: bool = False,
        out: None = None,
        dtype: Any = None,
    ) -> Tensor:
        if out is not None:
            raise TypeError(f"Tensor.{name} has no `out`. Use out.copy_(x.{name}()).")
        view, axes = self.to(dtype=dtype)._view, dim if axis is None else axis
        return self._wrap(reductions.reduce(name, view, axes, keepdim or keepdims)).to(dtype=dtype)

    errors = "" if name in ("sum", "mean") else _NEEDS_ELEMENTS
    return _documented(method, summary + _REDUCTION_ARGUMENTS + errors)


def _cast(dtype: DType) -> Callable[[Any], Any]:
    doc = f"Return a copy as {dtype.name}, or the tensor itself if it has that dtype."
    return _documented(lambda self: self.to(dtype=dtype), doc)


class Tensor:
    """An array on a GPU or the CPU. Make one with `gw.tensor`, `gw.zeros` and the like.

    It has the operators ``+ - * / // % ** & | ^`` and their in-place forms, ``@``, ``~`` and the
    comparisons. Broadcasting, dtypes and results follow NumPy. There is no autograd. Operations go
    into the current stream of the tensor's device, and return at once.

    Indexing by integers, slices, ``None`` and ``...`` gives a view, which shares the tensor's
    memory. A mask or a list is no index.

    Examples
    --------
    >>> x = gw.tensor([[1.0, 2.0], [3.0, 4.0]])
    >>> row = x[0]
    >>> row += 1
    >>> x.tolist()
    [[2.0, 3.0], [3.0, 4.0]]
    """

    __slots__ = ("__weakref__", "_view")
    _view: View

    # So that `array + tensor` comes to us, rather than quietly copying to the host.
    __array_priority__ = 1000

    def __init__(self, *arguments: object) -> None:
        raise TypeError("Make a tensor with gw.tensor(data), gw.zeros(shape) or the like.")

    @classmethod
    def _wrap(cls, view: View) -> Self:
        tensor = object.__new__(cls)
        tensor._view = view
        return tensor

    # Facts

    @property
    def shape(self) -> Shape:
        """The size of each axis, as a tuple that also equals the list of them."""
        return Shape(self._view.shape)

    @property
    def dtype(self) -> DType:
        """The type of the elements, as a NumPy dtype such as `gw.float32`."""
        return self._view.dtype

    @property
    def device(self) -> Device:
        """The device that holds the values."""
        return self._view.device

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._view.shape)

    @property
    def nbytes(self) -> int:
        """The bytes that the elements take together."""
        return self._view.nbytes

    @property
    def is_cuda(self) -> bool:
        """Whether it is on a GPU, real or virtual."""
        return self._view.device.is_cuda

    def dim(self) -> int:
        """Return the number of axes."""
        return self.ndim

    def numel(self) -> int:
        """Return the number of elements."""
        return self._view.size

    def element_size(self) -> int:
        """Return the bytes that one element takes."""
        return self._view.dtype.itemsize

    def stride(self) -> tuple[int, ...]:
        """Return the step along each axis, in elements."""
        return self._view.strides

    def data_ptr(self) -> int:
        """Return the address of the first element. On the virtual GPU only kernels can use it."""
        return sharing.raw_address(self._view)

    def is_contiguous(self) -> bool:
        """Return whether the elements lie row after row with no gaps, as a kernel needs them."""
        return self._view.is_contiguous

    def is_pinned(self) -> bool:
        """Return whether it is in page-locked host memory, as after `pin_memory`."""
        return copies.is_pinned(self._view)

    def __len__(self) -> int:
        if not self._view.shape:
            raise TypeError("A tensor with no axes has no length. Use .item() for its value.")
        return self._view.shape[0]

    def __repr__(self) -> str:
        return display.describe(self._view)

    def __format__(self, specification: str) -> str:
        return format(self.item(), specification) if specification else repr(self)

    # Values on the host

    def numpy(self) -> NDArray[Any]:
        """Return the values as a NumPy array, after waiting for the current stream.

        A GPU tensor is copied. A CPU tensor shares its memory with the array.

        Raises
        ------
        KernelFault
            If a kernel has faulted.
        CudaError
            If the current stream is being captured. That spoils the capture.
        """
        if self._view.device.is_cpu:
            return self._view.as_array()
        return copies.to_array(self._view, "Tensor.numpy()")

    def tolist(self) -> Any:
        """Return the values as nested lists, or a number if there are no axes. This waits."""
        return copies.to_array(self._view, "Tensor.tolist()").tolist()

    def item(self) -> Any:
        """Return the only element as a Python number. This waits.

        Raises
        ------
        ValueError
            Unless there is exactly one element.
        """
        return self._only_value("Tensor.item()")

    def __float__(self) -> float:
        return float(self._only_value("float(tensor)"))

    def __int__(self) -> int:
        return int(self._only_value("int(tensor)"))

    def __index__(self) -> int:
        if self.dtype.kind not in "iu" or self._view.shape:
            raise TypeError(f"Only an integer tensor with no axes is an index, not {self._view}.")
        return int(self)

    def __bool__(self) -> bool:
        return bool(self._only_value("bool(tensor)"))

    def _only_value(self, call: str) -> Any:
        if self._view.size != 1:
            raise ValueError(
                f"{call} needs exactly one element, but the shape is {list(self.shape)}. Use an "
                "index, .sum(), .any(), .all() or .numpy()."
            )
        return copies.to_array(self._view, call).item()

    # Copies

    def to(
        self, device: Any = None, dtype: Any = None, non_blocking: bool = False, copy: bool = False
    ) -> Self:
        """Return the tensor on another device, in another dtype, or both.

        Parameters
        ----------
        device : gw.Device, str or int, optional
            By default it stays where it is. This may also be a dtype, or a tensor whose device and
            dtype to match.
        dtype : numpy.dtype or str, optional
            By default it keeps its own.
        non_blocking : bool
            Whether a copy from the host returns without waiting for the current stream.
        copy : bool
            Whether to copy even if nothing changes. Otherwise the tensor itself is then returned.

        Examples
        --------
        >>> x = gw.ones(3)
        >>> x.to("cpu").device
        Device('cpu')
        >>> x.to(gw.float32) is x
        True
        """
        view = self._view
        if isinstance(device, Tensor):
            device, dtype = device._view.device, device.dtype
        elif isinstance(device, np.dtype | type) or str(device) in dtypes.BY_NAME:
            device, dtype = None, device
        place = view.device if device is None else tensor_device(device)
        dtype = view.dtype if dtype is None else dtypes.as_dtype(dtype)
        if (place, dtype) == (view.device, view.dtype) and not copy:
            return self
        target = allocate(view.shape, dtype, place)
        copies.copy(target, view, non_blocking, "Tensor.cpu()")
        return self._wrap(target)

    def cpu(self) -> Self:
        """Return a copy on the CPU, or the tensor itself if it is there. A copy waits."""
        return self.to(CPU)

    def cuda(self, device: DeviceLike = None, non_blocking: bool = False) -> Self:
        """Return a copy on a GPU, or the tensor itself if it is there.

        Parameters
        ----------
        device : gw.Device, str or int, optional
            By default a tensor on any GPU stays there, and any other goes to the current one.
        non_blocking : bool
            As for `to`.
        """
        if device is None and self.is_cuda:
            return self
        return self.to(cuda_index(device), non_blocking=non_blocking)

    def astype(self, dtype: Any) -> Self:
        """Return a copy in that `dtype`, even if the tensor has it already."""
        return self.to(dtype=dtypes.as_dtype(dtype), copy=True)

    def clone(self) -> Self:
        """Return a contiguous copy on the same device."""
        return self.to(copy=True)

    def contiguous(self) -> Self:
        """Return the tensor itself if it is contiguous, and otherwise a contiguous copy."""
        return self if self._view.is_contiguous else self.clone()

    def pin_memory(self) -> Self:
        """Return a copy in page-locked host memory, or the tensor itself if it is there.

        A kernel can reach such memory, and a `non_blocking` copy into it does not wait.
        """
        if self.is_pinned():
            return self
        pinned = allocate_pinned(self._view.shape, self._view.dtype)
        copies.copy(pinned, self._view)
        return self._wrap(pinned)

    def copy_(self, source: Any, non_blocking: bool = False) -> Self:
        """Overwrite the elements with those of `source`, and return the tensor.

        Parameters
        ----------
        source : Tensor or array_like
            From any device. It is broadcast to this tensor's shape, and cast to its dtype.
        non_blocking : bool
            Whether a copy from the host, or into a tensor from `pin_memory`, returns without
            waiting for the current stream.

        Raises
        ------
        ValueError
            If the shapes do not fit, or this tensor is read-only or broadcast.
        """
        view = source._view if isinstance(source, Tensor) else view_of_data(source, self.dtype)
        copies.copy(self._view, view, non_blocking, "Tensor.copy_() to the CPU")
        return self

    def fill_(self, value: Any) -> Self:
        """Set every element to `value`, and return the tensor. An array is taken as by `copy_`."""
        if not isinstance(value, _NUMBERS):
            return self.copy_(value)
        copies.fill(self._view, arithmetic.as_element(value, self.dtype))
        return self

    def zero_(self) -> Self:
        """Set every element to 0, and return the tensor."""
        return self.fill_(0)

    def record_stream(self, stream: Stream) -> None:
        """Keep the memory from reuse, once the tensor is gone, until `stream` is done with it.

        This is needed only for work that gpuwidget cannot see, such as a kernel that was given a
        raw address.
        """
        native = as_native(stream, self._view.device.index)
        if self._view.owner is not None:
            handover.record_stream(self._view.owner, native)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (type(self), self.numpy(), self._view.device.index)

    # Views

    def reshape(self, *sizes: Any, shape: Any = None) -> Self:
        """Return the elements in another shape: a view if they are contiguous, or else a copy.

        Parameters
        ----------
        *sizes : int or sequence of int
            The new shape. One size may be -1, which stands for what is left.
        shape : sequence of int, optional
            The same, by name.

        Raises
        ------
        ValueError
            If that shape has another number of elements.

        Examples
        --------
        >>> gw.empty(6).reshape(2, -1).shape
        (2, 3)
        """
        resolved = layout.resolve_shape(
            self._view, layout.as_sizes(sizes if shape is None else [shape])
        )
        return self._wrap(layout.reshape(copies.contiguous(self._view), resolved))

    def flatten(self) -> Self:
        """Return the elements along one axis: a view if they are contiguous, or else a copy."""
        return self.reshape(self._view.size)

    def permute(self, *axes: Any) -> Self:
        """Return a view with the axes in the order of `axes`.

        Raises
        ------
        ValueError
            Unless each axis is named once.

        Examples
        --------
        >>> gw.empty(2, 3, 4).permute(2, 0, 1).shape
        (4, 2, 3)
        """
        order = normalize_axis_tuple(layout.as_sizes(axes), self.ndim, allow_duplicate=True)
        if sorted(order) != [*range(self.ndim)]:
            raise ValueError(f"The order {[*order]} must name each of the {self.ndim} axes once.")
        return self._wrap(layout.permute(self._view, order))

    @property
    def T(self) -> Self:  # noqa: N802
        """A view with the axes reversed."""
        return self.permute(range(self.ndim)[::-1])

    def __getitem__(self, key: Any) -> Self:
        return self._wrap(layout.index(self._view, key))

    def __setitem__(self, key: Any, value: Any) -> None:
        self[key].fill_(value)

    def __iter__(self) -> Iterator[Self]:
        return (self[position] for position in range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return bool((self == value).any())

    # Arithmetic

    sum = _reduction("sum", "Return the sums. Floats are added as float64, and rounded once.")
    mean = _reduction("mean", "Return the means. Those of integers are float64.")
    max = _reduction("max", "Return the largest values, without their indices.")
    min = _reduction("min", "Return the smallest values, without their indices.")
    argmax = _reduction("argmax", "Return the first maximum's index. Several axes count as one.")
    argmin = _reduction("argmin", "Return the first minimum's index. Several axes count as one.")
    abs = __abs__ = _function(np.absolute, "Return the absolute value of each element.")
    isnan = _function(np.isnan, "Return a boolean tensor that is true at each NaN.")
    isinf = _function(np.isinf, "Return a boolean tensor that is true at each infinity.")
    isfinite = _function(np.isfinite, "Return a boolean tensor that is true at each finite value.")

    def allclose(
        self, other: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
    ) -> bool:
        """Return whether ``abs(self - other) <= atol + rtol * abs(other)`` everywhere.

        This waits, and gives a Python bool. An infinity is close only to itself.

        Parameters
        ----------
        other : Tensor or array_like
            It is broadcast against this tensor.
        rtol, atol : float
            The relative and the absolute tolerance.
        equal_nan : bool
            Whether NaN is close to NaN.
        """
        term = self._term(np.array(other) if isinstance(other, _NUMBERS) else other)
        if not isinstance(term, View):
            raise TypeError(f"allclose needs a tensor, an array or a number, not {other!r}.")
        a, b = self.double(), self._wrap(term).double()
        close = (a - b).abs() <= b.abs() * rtol + atol
        close = (close & b.isfinite()) | (a == b)
        return bool((close | (a.isnan() & b.isnan()) if equal_nan else close).all())

    def any(self) -> Any:
        """Return whether any element is not 0, as a boolean tensor with no axes."""
        return (self != 0).sum() > 0

    def all(self) -> Any:
        """Return whether no element is 0, as a boolean tensor with no axes."""
        return (self == 0).sum() == 0

    __add__, __radd__, __iadd__ = _operators(np.add)
    __sub__, __rsub__, __isub__ = _operators(np.subtract)
    __mul__, __rmul__, __imul__ = _operators(np.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _operators(np.divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators(np.floor_divide)
    __mod__, __rmod__, __imod__ = _operators(np.remainder)
    __pow__, __rpow__, __ipow__ = _operators(np.power)
    __and__, __rand__, __iand__ = _operators(np.bitwise_and)
    __or__, __ror__, __ior__ = _operators(np.bitwise_or)
    __xor__, __rxor__, __ixor__ = _operators(np.bitwise_xor)
    add_ = _documented(__iadd__, "Do ``self += other``, and return the tensor.")
    sub_ = _documented(__isub__, "Do ``self -= other``, and return the tensor.")
    mul_ = _documented(__imul__, "Do ``self *= other``, and return the tensor.")
    div_ = _documented(__itruediv__, "Do ``self /= other``, and return the tensor.")
    __eq__, __ne__ = _operator(np.equal), _operator(np.not_equal)
    __lt__, __le__ = _operator(np.less), _operator(np.less_equal)
    __gt__, __ge__ = _operator(np.greater), _operator(np.greater_equal)
    __hash__ = object.__hash__

    def __neg__(self) -> Self:
        return self._wrap(arithmetic.calculate(np.negative, self._view))

    def __pos__(self) -> Self:
        return self.clone()

    def __invert__(self) -> Self:
        return self._wrap(arithmetic.calculate(np.invert, self._view))

    def __matmul__(self, other: Any) -> Self:
        term = self._term(other)
        if not isinstance(term, View):
            return NotImplemented
        return self._wrap(products.multiply(self._view, term))

    def __rmatmul__(self, other: Any) -> Self:
        term = self._term(other)
        if not isinstance(term, View):
            return NotImplemented
        return self._wrap(products.multiply(term, self._view))

    def _term(self, other: Any) -> arithmetic.Term | None:
        if isinstance(other, Tensor):
            return other._view
        if isinstance(other, _NUMBERS):
            return other
        if isinstance(other, np.ndarray | list | tuple):
            return copies.clone(view_of_data(other, None), device=self._view.device)
        return None

    # Other libraries

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if not self.is_cuda:
            return np.array(self.numpy(), dtype, copy=copy)
        if copy is False:
            raise ValueError("A GPU tensor cannot become an array without a copy. Use .numpy().")
        return np.asarray(self.numpy(), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return sharing.dlpack_device(self._view)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        return sharing.dlpack_capsule(self._view, stream, max_version, dl_device, copy)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return sharing.cuda_array_interface(self._view)

    # PyTorch's casts come last, since they hide builtins in the body of the class.
    half, double, long = _cast(dtypes.float16), _cast(dtypes.float64), _cast(dtypes.int64)
    float, int, bool = _cast(dtypes.float32), _cast(dtypes.int32), _cast(dtypes.bool_)


def _restore(kind: type[Tensor], array: NDArray[Any], device: int | None) -> Tensor:
    place = CPU if device is None else tensor_device(device)
    return kind._wrap(copies.clone(view_of_data(array, None), device=place))
