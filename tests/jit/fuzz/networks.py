"""Small networks, in which layouts, pads, concatenations and fused layers meet."""

import numpy as np

from jit_support import shaped

from .program import ANY, Function, Program, chance, constant, is_float, pick, small_values


class Network(Function):
    """A tensor is its name and its value. The first dimension, the batch, may be dynamic."""

    def __init__(self, rng, element, shape, is_dynamic):
        super().__init__(rng)
        self.element = element
        self.suffix = "f" if is_float(self.element) else "i"
        self.arrays, self.batch = [], None
        values = self.random(shape)
        name = self.parameter(shaped([ANY if is_dynamic else shape[0], *shape[1:]], self.element))
        self.arrays.append(values)
        self.tensors = [(name, values)]
        if is_dynamic:
            zero = self.op("arith.constant 0 : index")
            self.batch = self.op(
                f"tensor.dim {name}, {zero} : {shaped([ANY, *shape[1:]], self.element)}"
            )

    def random(self, shape):
        return small_values(self.rng, shape, self.element, specials=False)

    def type(self, shape):
        return shaped([ANY if self.batch else shape[0], *shape[1:]], self.element)

    def number(self, value):
        return self.op(f"arith.constant {value}{'.0' * is_float(self.element)} : {self.element}")

    def weights(self, shape):
        """Its name, its type and its value."""
        values, type_ = self.random(shape), shaped(shape, self.element)
        if len(shape) > 1 and chance(self.rng, 0.2):
            part = self.random(shape)
            terms = [self.op(constant(term, type_)) for term in (part, values - part)]
            add = "addf" if is_float(self.element) else "addi"
            return self.op(f"arith.{add} {', '.join(terms)} : {type_}"), type_, values
        if chance(self.rng, 0.75):
            return self.op(constant(values, type_)), type_, values
        self.arrays.append(values)
        return self.parameter(type_), type_, values

    def empty(self, shape):
        return self.op(f"tensor.empty({self.batch or ''}) : {self.type(shape)}")

    def filled(self, shape, value):
        t, number, empty = self.type(shape), self.number(value), self.empty(shape)
        return self.op(f"linalg.fill ins({number} : {self.element}) outs({empty} : {t}) -> {t}")

    def reshape(self, x, shape, groups):
        name, values = x
        sizes = ", ".join(map(str, [self.batch or shape[0], *shape[1:]]))
        verb, tail = (
            ("expand", f"output_shape [{sizes}]") if len(shape) > values.ndim else ("collapse", "")
        )
        types = f"{self.type(values.shape)} into {self.type(shape)}"
        return self.op(f"tensor.{verb}_shape {name} {groups} {tail} : {types}"), values.reshape(
            shape
        )

    def split_channels(self, x, groups):
        n, c, h, w = x[1].shape
        return self.reshape(x, (n, groups, c // groups, h, w), [[0], [1, 2], [3], [4]])

    def join_channels(self, x):
        n, g, c, h, w = x[1].shape
        return self.reshape(x, (n, g * c, h, w), [[0], [1, 2], [3], [4]])

    def binary(self, op, x, y, function):
        return self.op(f"arith.{op} {x[0]}, {y[0]} : {self.type(x[1].shape)}"), function(x[1], y[1])

    def clamp(self, x):
        """Keeps the numbers small, and so the sums exact."""
        names = ("maximumf", "minimumf") if self.suffix == "f" else ("maxsi", "minsi")
        for op, bound, function in zip(names, (-4, 5), (np.maximum, np.minimum), strict=True):
            x = self.binary(
                op, x, (self.filled(x[1].shape, bound), x[1].dtype.type(bound)), function
            )
        return x

    def per_channel(self, shape):
        name, type_, values = self.weights([shape[1]])
        into = f"outs({self.empty(shape)} : {self.type(shape)}) dimensions = [0, 2, 3]"
        return self.op(f"linalg.broadcast ins({name} : {type_}) {into}"), values[:, None, None]

    def windows(self, x):
        """Pads `x`. Gives it, its windows, and the attributes of an op that slides so."""
        size, stride = pick(self.rng, [1, 2, 3, 3]), pick(self.rng, [1, 1, 2])
        dilation = pick(self.rng, [1, 1, 1, 2])
        reach = (size - 1) * dilation + 1
        if reach > min(x[1].shape[2:]) or chance(self.rng, 0.6):
            x = self.pad(x, least=reach // 2)
        views = np.lib.stride_tricks.sliding_window_view(x[1], (reach, reach), axis=(2, 3))
        steps = ", ".join(
            f"{name} = dense<{step}> : tensor<2xi64>"
            for name, step in (("strides", stride), ("dilations", dilation))
        )
        return x, views[:, :, ::stride, ::stride, ::dilation, ::dilation], f"{{{steps}}}"

    def slide(self, op, steps, x, weights, init, shape):
        inputs = f"{x[0]}, {weights[0]} : {self.type(x[1].shape)}, {weights[1]}"
        t = self.type(shape)
        return self.op(f"linalg.{op} {steps} ins({inputs}) outs({init} : {t}) -> {t}")

    def pad(self, x, least=0):
        low, high = (
            [0, int(chance(self.rng, 0.1)), *map(int, self.rng.integers(least, least + 2, 2))]
            for _ in range(2)
        )
        return self.pad_by(x, low, high, pick(self.rng, [0, 0, 1]))

    def pad_by(self, x, low, high, value):
        number, padded = (
            self.number(value),
            np.pad(x[1], list(zip(low, high, strict=True)), constant_values=value),
        )
        indices = ", ".join(f"%{name}: index" for name in "ijkl")
        body = f"^bb0({indices}): tensor.yield {number} : {self.element}"
        types = f"{self.type(x[1].shape)} to {self.type(padded.shape)}"
        return self.op(f"tensor.pad {x[0]} low{low} high{high} {{ {body} }} : {types}"), padded

    def convolution(self, x):
        x, views, steps = self.windows(x)
        weights = self.weights(
            [pick(self.rng, [2, 8, 16, 21, 48]), x[1].shape[1], *views.shape[4:]]
        )
        sums = np.einsum("nchwij,fcij->nfhw", views, weights[2], optimize=True)
        init = (
            self.per_channel(sums.shape)
            if chance(self.rng, 0.4)
            else (self.filled(sums.shape, 0), 0)
        )
        name = self.slide("conv_2d_nchw_fchw", steps, x, weights, init[0], sums.shape)
        return self.clamp((name, sums + init[1]))

    def grouped_convolution(self, x):
        x, views, steps = self.windows(x)
        groups = pick(self.rng, [g for g in (1, 2, 3, 4) if x[1].shape[1] % g == 0])
        x = self.split_channels(x, groups)
        weights = self.weights([groups, pick(self.rng, [3, 8]), x[1].shape[2], *views.shape[4:]])
        views = views.reshape(*x[1].shape[:3], *views.shape[2:])
        sums = np.einsum("ngchwij,gfcij->ngfhw", views, weights[2])
        name = self.slide(
            "conv_2d_ngchw_gfchw", steps, x, weights, self.filled(sums.shape, 0), sums.shape
        )
        return self.clamp(self.join_channels((name, sums)))

    def depthwise(self, x):
        x, views, steps = self.windows(x)
        weights = self.weights([x[1].shape[1], *views.shape[4:]])
        sums = np.einsum("nchwij,cij->nchw", views, weights[2])
        name = self.slide(
            "depthwise_conv_2d_nchw_chw", steps, x, weights, self.filled(sums.shape, 0), sums.shape
        )
        return self.clamp((name, sums))

    def pool(self, x):
        x, views, steps = self.windows(x)
        t = shaped(views.shape[4:], self.element)
        op, values = pick(
            self.rng,
            [
                ("max", views.max((4, 5), initial=-2)),
                ("sum", views.sum((4, 5), x[1].dtype, initial=-2)),
            ],
        )
        window = self.op(f"tensor.empty() : {t}"), t
        name = self.slide(
            f"pooling_nchw_{op}", steps, x, window, self.filled(values.shape, -2), values.shape
        )
        return (name, values) if op == "max" else self.clamp((name, values))

    def scale(self, x):
        return self.clamp(
            self.binary(f"mul{self.suffix}", x, self.per_channel(x[1].shape), np.multiply)
        )

    def residual(self, x):
        other = pick(self.rng, [y for y in self.tensors if y[1].shape == x[1].shape])
        return self.binary(f"sub{self.suffix}", x, other, np.subtract)

    def concat(self, x):
        axis = pick(self.rng, [1, 1, 2, 3])
        fitting = [
            y
            for y in self.tensors
            if np.array_equal(*(np.delete(t[1].shape, axis) for t in (x, y)))
        ]
        others = [pick(self.rng, fitting) for _ in range(self.rng.integers(1, 3))]
        pieces = [self.scale(y) if chance(self.rng, 0.6) else y for y in [x, *others]]
        return self.join([pieces[i] for i in self.rng.permutation(len(pieces))], axis)

    def join(self, pieces, axis):
        names, values = zip(*pieces, strict=True)
        whole, types = np.concatenate(values, axis), ", ".join(self.type(y.shape) for y in values)
        signature = f"({types}) -> {self.type(whole.shape)}"
        return self.op(f"tensor.concat dim({axis}) {', '.join(names)} : {signature}"), whole

    def slice(self, x):
        starts = [0, *(int(self.rng.integers(size // 2 + 1)) for size in x[1].shape[1:])]
        steps = [1, *(pick(self.rng, [1, 1, 2]) for _ in range(3))]
        part = x[1][tuple(slice(a, None, b) for a, b in zip(starts, steps, strict=True))]
        sizes = ", ".join(map(str, [self.batch or part.shape[0], *part.shape[1:]]))
        types = f"{self.type(x[1].shape)} to {self.type(part.shape)}"
        return self.op(f"tensor.extract_slice {x[0]}{starts} [{sizes}] {steps} : {types}"), part

    def transpose(self, x, order=None):
        order = order or [0, *map(int, 1 + self.rng.permutation(3))]
        moved = x[1].transpose(order)
        into = f"outs({self.empty(moved.shape)} : {self.type(moved.shape)}) permutation = {order}"
        return self.op(f"linalg.transpose ins({x[0]} : {self.type(x[1].shape)}) {into}"), moved

    def shuffle(self, x):
        groups = pick(self.rng, [g for g in (1, 2, 4) if x[1].shape[1] % g == 0])
        return self.join_channels(self.transpose(self.split_channels(x, groups), [0, 2, 1, 3, 4]))

    def squeeze(self, x):
        """Scales `x` by its sums over some dimensions."""
        axes = pick(self.rng, [[2, 3], [1], [3], [1, 2]])
        sums = x[1].sum(tuple(axes), x[1].dtype)
        big, small = self.type(x[1].shape), self.type(sums.shape)
        into = f"outs({self.filled(sums.shape, 0)} : {small}) dimensions = {axes}"
        name = self.op(f"linalg.reduce {{ arith.add{self.suffix} }} ins({x[0]} : {big}) {into}")
        name, sums = self.clamp((name, sums))
        into = f"outs({self.empty(x[1].shape)} : {big}) dimensions = {axes}"
        spread = (
            self.op(f"linalg.broadcast ins({name} : {small}) {into}"),
            np.expand_dims(sums, axes),
        )
        return self.clamp(self.binary(f"mul{self.suffix}", x, spread, np.multiply))

    def flatten(self, x):
        n, c, h, w = x[1].shape
        return self.reshape(
            self.reshape(x, (n, c, h * w), [[0], [1], [2, 3]]), (n, c, w, h), [[0], [1], [2, 3]]
        )


LAYERS = [
    *[Network.convolution] * 4,
    *[Network.depthwise, Network.concat, Network.residual] * 2,
    Network.grouped_convolution,
    Network.pool,
    Network.scale,
    Network.pad,
    Network.slice,
    Network.transpose,
    Network.shuffle,
    Network.squeeze,
    Network.flatten,
]


def generate(rng):
    element = pick(rng, ["f32", "f32", "f32", "f64", "i32"])
    shape = [pick(rng, [1, 1, 2]), pick(rng, [1, 3, 8, 20]), *rng.integers(3, 15, 2)]
    network = Network(rng, element, shape, is_dynamic=chance(rng, 0.3))
    tensors = network.tensors
    for _ in range(rng.integers(2, 8)):
        tensors.append(
            pick(rng, LAYERS)(network, tensors[-1] if chance(rng, 0.8) else pick(rng, tensors))
        )
    names, values = zip(*[tensors[-1], pick(rng, tensors)][: pick(rng, [1, 1, 2])], strict=True)
    text = network.text(names, [network.type(each.shape) for each in values])
    return Program(text, network.arrays, lambda *_: values, signed_zeros=False)
