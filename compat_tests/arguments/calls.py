"""A correct call of every function, and the ways to spoil one argument of it. Both follow from types and names."""

import ctypes
import math
import re
from dataclasses import dataclass, replace

from library import SIGNATURES

INT_MAX = 2**31 - 1
DOUBLE, INT32, INT8X32 = 1, 4, 8
NCHW, NCHW_VECT_C = 0, 2
SCRATCH_BYTES = 16 << 20


@dataclass(frozen=True)
class Tensor:
    """Or a filter, which has no strides."""

    dims: tuple
    type: int = 0
    strides: tuple = ()


def packed_strides(dims):
    return tuple(math.prod(dims[d + 1 :]) for d in range(len(dims)))


# Every window keeps the image's size, so that one shape serves for all inputs and outputs.
IMAGE, CHANNELS, FILTER = (2, 4, 6, 6), (1, 4, 1, 1), (4, 4, 3, 3)
UNCOUNTABLE = Tensor((INT_MAX,) * 4, strides=(1,) * 4)

# The first name that matches gives the value. Otherwise it is 0.
NUMBERS = {
    "n": 2, "c|k": 4, "h|w": 6, "n_stride": 144, "c_stride": 36, "h_stride": 6, "(max_)?rank": 4, "array_length.*": 2,
    "window_.*|lrn_n": 3, "(workspace|reserve|state)_bytes": SCRATCH_BYTES, "indices_bytes": 1024, "epsilon": 1e-5,
    "(input|hidden|proj|vector)_size": 4, "num_layers|max_seq_length|max_label_length|fwd_mode": 1, "batch_size|mini_batch|cell_mode": 2,
    "(workspace|reserve)_size": SCRATCH_BYTES, "weight_space_size": 512,
    "dropout": 0.5, "reduce_tensor_indices": 1, "reduce_tensor_op": 3,
    ".*_stride|.*_padding|pad_[hw]|u|v|dilation_.|group.*|requested_algo_count|lrn_(alpha|beta|k)|exponential.*": 1,
}  # fmt: skip
ARRAYS = {"dims": IMAGE, "filter_dims": FILTER, "window_dims": (3, 3), "pad_.*": (0,) * 4, ".*": (1, 1)}
SPECIAL = {
    ("SetTensorNdDescriptor", "strides"): packed_strides(IMAGE),
    ("SetPoolingNdDescriptor", "rank"): 2,
    ("GetPoolingNdDescriptor", "max_rank"): 2,
    ("SetActivationDescriptor", "mode"): 1,
    ("QueryRuntimeError", "tag"): None,
    ("ReduceTensor", "c_desc"): Tensor(CHANNELS),
    ("ReorderFilterAndBias", "filter_desc"): Tensor((32, 32, 1, 1), INT8X32),
    ("ReorderFilterAndBias", "reorder_bias"): 1,
}
# Arguments of the RNN and CTC calls.
STATE, FRAMES = Tensor((1, 2, 4)), Tensor((3, 2, 4))
SEQUENCES = {
    "h_desc": STATE, "c_desc": STATE, "probs_desc": FRAMES, "gradients_desc": FRAMES, "dev_seq_lengths": None,
    "dropout_desc": None,
}  # fmt: skip
SETTERS = {
    "Pooling": "SetPoolingNdDescriptor",
    "SpatialTransformer": "SetSpatialTransformerNdDescriptor",
    "Convolution": "SetConvolutionNdDescriptor",
    "RNN": "SetRNNDescriptor_v8",
    "CTCLoss": "SetCTCLossDescriptor_v9",
}


def setter_of(descriptor):
    return SETTERS.get(descriptor, f"Set{descriptor}Descriptor")


def look_up(table, name):
    return next((value for pattern, value in table.items() if re.fullmatch(pattern, name)), 0)


def is_scalar(parameter):
    return parameter.type == "const void*" and parameter.name.startswith(("alpha", "beta", "value"))


def is_data(parameter):
    return parameter.type.endswith("void*") and not is_scalar(parameter)


def is_array(parameter):
    return parameter.type == "const int*" or parameter.type.startswith("const") and parameter.type.endswith("[]")


# Values that become pointers when the call is made. A descriptor other than a tensor's is a dictionary: the arguments
# of its setter that are not the correct ones.
MEMORY, UNSET = "memory", "unset"


def correct_value(function, parameter):
    if (function, parameter.name) in SPECIAL:
        return SPECIAL[function, parameter.name]
    if parameter.name in SEQUENCES and re.search("RNN|CTC", function):
        return SEQUENCES[parameter.name]
    if parameter.descriptor == "Tensor":
        return Tensor(CHANNELS if re.search("bias|mean_var|db_", parameter.name) else IMAGE)
    if parameter.descriptor:
        return Tensor(FILTER) if parameter.descriptor == "Filter" else {}
    if is_array(parameter):
        return look_up(ARRAYS, parameter.name)
    if parameter.type in ("cudaStream_t", "cudnnCallback_t"):
        return None
    if parameter.type in ("cudnnBatchNormMode_t", "cudnnNormMode_t"):
        return 1  # per channel
    return MEMORY if parameter.is_pointer else look_up(NUMBERS, parameter.name)


CORRECT = {
    function: {parameter.name: correct_value(function, parameter) for parameter in parameters}
    for function, parameters in SIGNATURES.items()
}


def wrong_tensors(tensor, is_filter, is_accessed):
    n, c, h, w = (*tensor.dims, 1)[:4]
    wrong = {
        "f64": replace(tensor, type=DOUBLE),
        "rank3": Tensor((n, c, h)),
        "rank5": Tensor((n, c, h, w, 1)),
        "channels": Tensor((n, c - 1, h, w)),
        "batch": Tensor((n + 1, c, h, w)),
        "width": Tensor((n, c, h, w + 1)),
        "uncountable": UNCOUNTABLE,
    }
    if not is_filter:
        wrong["int32"] = replace(tensor, type=INT32)
        wrong["backwards"] = replace(tensor, strides=tuple(-stride for stride in packed_strides(tensor.dims)))
    if not is_accessed:
        wrong["huge"] = Tensor((INT_MAX, c, 16384, 16384), strides=(1 << 30, 1 << 28, 16384, 1))
    return wrong


def wrong_values(function, parameter):
    correct = CORRECT[function][parameter.name]
    if correct is None and not parameter.descriptor:
        return {}
    if parameter.descriptor in ("Tensor", "Filter"):
        is_accessed = any(map(is_data, SIGNATURES[function]))
        return {"null": None, "unset": UNSET} | wrong_tensors(correct, parameter.descriptor == "Filter", is_accessed)
    if parameter.descriptor:
        return {"null": None, "unset": UNSET} | wrong_settings(function, parameter.descriptor)
    if is_array(parameter):
        fills = {"negative": -1, "zero": 0, "huge": INT_MAX, "lowest": -INT_MAX - 1}
        return {"null": None} | {name: (fill,) * len(correct) for name, fill in fills.items()}
    if parameter.is_pointer:
        return {"null": None}
    if parameter.type in ("double", "float"):
        return {"negative": -1, "nan": math.nan, "huge": math.inf}
    if (function, parameter.name) == ("GetRNNDataDescriptor", "array_length_requested"):
        return {"negative": -1, "zero": 0}  # as in cuDNN, the whole array is written
    if parameter.type == "size_t":
        return {"zero": 0, "huge": 2**64 - 1}
    if parameter.type.startswith(("cudnn", "library")):
        return {"negative": -1, "huge": 1000}
    return {"negative": -1, "zero": 0, "huge": INT_MAX, "lowest": -INT_MAX - 1}


def wrong_settings(function, descriptor):
    """What a setter lets pass reaches the functions that use the descriptor."""
    setter = setter_of(descriptor)
    if function.startswith(("Set", "Destroy")) or descriptor == "Dropout" and "Dropout" not in function[:7]:
        return {}
    return {
        f"{parameter.name}.{name}": {parameter.name: value}
        for parameter in SIGNATURES[setter][1:]
        if is_array(parameter) or parameter.type in ("float", "double")
        for name, value in wrong_values(setter, parameter).items()
        if value is not None
    }


def all_calls():
    """As (function, parameter, mistake, the arguments to change)."""
    for function, parameters in SIGNATURES.items():
        yield function, "-", "correct", {}
        for parameter in parameters:
            for mistake, value in wrong_values(function, parameter).items():
                yield function, parameter.name, mistake, {parameter.name: value}
        tensors = [parameter for parameter in parameters if parameter.descriptor in ("Tensor", "Filter")]
        for mistake in ("unset", "f64", "rank3", "rank5", "uncountable", "huge") if len(tensors) > 1 else ():
            wrong = {tensor.name: wrong_values(function, tensor).get(mistake) for tensor in tensors}
            if all(wrong.values()):
                yield function, "tensors", mistake, wrong


class Refused(Exception):
    """By a setter, on the way to the call."""


class Arguments:
    """The pointers of one call."""

    def __init__(self, library, memory):
        self.library = library
        self.memory = memory
        self.arrays = []
        self.descriptors = []

    def of(self, function, changes):
        values = CORRECT[function] | changes
        return [self.realise(function, parameter, values[parameter.name]) for parameter in SIGNATURES[function]]

    def realise(self, function, parameter, value):
        if value is None or not parameter.is_pointer:
            return value
        if parameter.type == "cudnnHandle_t":
            return self.library.create("Create") if function == "Destroy" else self.library.handle
        if parameter.descriptor:
            return self.describe(parameter.descriptor, value, is_kept=not function.startswith("Destroy"))
        if function == "CTCLoss_v8" and is_array(parameter):
            return self.memory.device_ints(value)
        if parameter.name == "padding_fill":
            return self.memory.result()
        if is_array(parameter):
            return self.keep((ctypes.c_int * 8)(*value))
        if is_scalar(parameter):
            return self.keep((ctypes.c_float * 2)(1, 1))
        if parameter.name in ("workspace", "states") and is_data(parameter):
            return self.memory.scratch
        return self.memory.tensor() if is_data(parameter) else self.memory.result()

    def keep(self, array):
        self.arrays.append(array)
        return ctypes.addressof(array)

    def describe(self, kind, value, is_kept):
        made = self.library.create(f"Create{kind}Descriptor")
        if is_kept:
            self.descriptors.append((kind, made))
        if value is UNSET:
            return made
        if isinstance(value, dict):
            setter = setter_of(kind)
            changes = CORRECT[setter] | value
            values = [self.realise(setter, parameter, changes[parameter.name]) for parameter in SIGNATURES[setter][1:]]
        else:
            setter = f"Set{kind}NdDescriptor"
            rank, dims = len(value.dims), self.keep((ctypes.c_int * 8)(*value.dims))
            strides = self.keep((ctypes.c_int * 8)(*value.strides or packed_strides(value.dims)))
            layout = NCHW_VECT_C if value.type == INT8X32 else NCHW
            values = [value.type, layout, rank, dims] if kind == "Filter" else [value.type, rank, dims, strides]
        if self.library.call(setter, [made, *values]) != 0:
            raise Refused
        return made

    def release(self):
        for kind, made in self.descriptors:
            self.library.call(f"Destroy{kind}Descriptor", [made])
