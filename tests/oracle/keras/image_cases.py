"""The layers that have a data format. Each function fills a Sheet."""

SHAPES = {1: (11, 4), 2: (9, 8, 4), 3: (5, 6, 7, 4)}


def adder(sheet, x, rank):
    def add(kind, label, *arguments, **settings):
        name = kind.format(f"{rank}D")
        layer = getattr(sheet.layers, name)(*arguments, data_format=sheet.data_format, **settings)
        sheet.add(f"{name}-{label}", layer(x), rank)

    return add


def convolution(sheet):
    for rank, shape in SHAPES.items():
        add = adder(sheet, sheet.image(*shape), rank)
        uneven = (2, 3, 1)[:rank]
        add("Conv{}", "valid", 5, uneven, activation="relu")
        add("Conv{}", "same-strided", 3, 3, strides=2, padding="same", use_bias=False)
        add("Conv{}", "same-dilated", 3, uneven, dilation_rate=2, padding="same")
        add("Conv{}Transpose", "valid", 3, uneven, strides=2, activation="tanh")
        add("Conv{}Transpose", "same", 2, 3, strides=2, padding="same", use_bias=False)
        if rank < 3:
            add("Conv{}Transpose", "sparse", 2, 2, strides=3, padding="same")
            add("Conv{}Transpose", "padded", 2, 3, strides=2, output_padding=1)
            add("Conv{}Transpose", "same-padded", 2, 5, 3, padding="same", output_padding=1)
            add("DepthwiseConv{}", "valid", uneven, depth_multiplier=2)
            add("DepthwiseConv{}", "same-strided", 3, strides=2, padding="same", use_bias=False)
            add("SeparableConv{}", "strided", 5, 3, strides=2, padding="same", depth_multiplier=3)
            add("SeparableConv{}", "dilated", 3, 2, dilation_rate=2, activation="relu")
        if rank == 1:
            add("Conv{}", "causal", 3, 3, padding="causal", dilation_rate=2)
        if rank == 2:
            add("Conv{}", "groups", 6, 3, groups=2)
            add("DepthwiseConv{}", "dilated", 3, dilation_rate=2, padding="same")
    add = adder(sheet, sheet.image(*SHAPES[2], is_open=True), 2)
    add("Conv{}", "open-size", 3, 3, strides=2, padding="same")
    add("Conv{}Transpose", "open-size", 3, 4, strides=2, padding="same")


def pooling(sheet):
    for rank, shape in SHAPES.items():
        add = adder(sheet, sheet.image(*shape), rank)
        for kind in ("Max", "Average"):
            add(kind + "Pooling{}", "valid", (2, 3, 1)[:rank])
            add(kind + "Pooling{}", "same", 3, strides=2, padding="same")
            add(kind + "Pooling{}", "same-even", 2, strides=1, padding="same")
            add("Global" + kind + "Pooling{}", "flat")
            add("Global" + kind + "Pooling{}", "keepdims", keepdims=True)
    add = adder(sheet, sheet.image(*SHAPES[2], is_open=True), 2)
    add("MaxPooling{}", "open-size", 3, strides=2, padding="same")
    add("AveragePooling{}", "open-size", 3, strides=2, padding="same")


def resizing(sheet):
    layers, where = sheet.layers, {"data_format": sheet.data_format}
    for rank in (2, 3):
        x = sheet.image(*SHAPES[rank], is_open=rank == 2)
        add = adder(sheet, x, rank)
        sides = ((1, 2), (2, 0), (0, 1))[:rank]
        add("Cropping{}", "sides", sides)
        add("Cropping{}", "all", 1)
        add("ZeroPadding{}", "sides", sides)
        add("UpSampling{}", "nearest", (2, 3, 1)[:rank])
    x = sheet.image(*SHAPES[2])
    adder(sheet, x, 2)("UpSampling{}", "bilinear", (2, 3), interpolation="bilinear")
    padded = layers.ZeroPadding2D(((0, 1), (2, 1)), **where)(x)
    sheet.add("ZeroPadding2D-Conv2D", layers.Conv2D(3, 3, strides=2, **where)(padded), 2)
    sheet.add("ZeroPadding2D-MaxPooling2D", layers.MaxPooling2D(**where)(padded), 2)
    sheet.add("Flatten", layers.Flatten(**where)(x), 2)
    sheet.add("Flatten-of-Conv2D", layers.Flatten(**where)(layers.Conv2D(2, 1, **where)(x)), 2)
    axis = 1 if sheet.data_format == "channels_first" else -1
    sheet.add("BatchNormalization", layers.BatchNormalization(axis)(x), 2)
    sheet.add("SpatialDropout2D", layers.SpatialDropout2D(0.5, **where)(x), 2)
    volume = sheet.image(*SHAPES[3])
    sheet.add("SpatialDropout3D", layers.SpatialDropout3D(0.5, **where)(volume), 3)


def conv_lstm(sheet):
    add = adder(sheet, sheet.image(9, 8, 2, steps=[3], small=True), 2)
    add("ConvLSTM{}", "valid", 3, (2, 3))
    add("ConvLSTM{}", "strided", 2, 3, strides=2, padding="same", return_sequences=True)
    add("ConvLSTM{}", "dilated", 2, 2, dilation_rate=3, padding="same", return_state=True)
    gates = {"activation": "swish", "recurrent_activation": "hard_sigmoid"}
    add("ConvLSTM{}", "backwards", 1, 2, go_backwards=True, return_sequences=True, **gates)
    adder(sheet, sheet.image(7, 2, steps=[3], small=True), 1)("ConvLSTM{}", "valid", 3, 2)
    adder(sheet, sheet.image(3, 4, 3, 2, steps=[2], small=True), 3)("ConvLSTM{}", "valid", 2, 2)


SHEETS = [convolution, pooling, resizing, conv_lstm]
