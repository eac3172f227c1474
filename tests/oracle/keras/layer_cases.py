"""The other layers, and ways to connect them. Each function fills a Sheet."""

import numpy as np

ACTIVATIONS = """linear relu relu6 leaky_relu elu selu gelu tanh sigmoid hard_sigmoid swish mish
    softplus softsign exponential softmax log_softmax"""


def core(sheet):
    L, add = sheet.layers, sheet.add
    vector, steps, image = sheet.input(6), sheet.input(5, 4), sheet.input(4, 5, 3)
    moved = L.Conv2D(3, 1)(image)  # The importer keeps its channels first.
    add("Dense", L.Dense(4, "relu")(vector))
    add("Dense-steps", L.Dense(3, use_bias=False)(sheet.input(5, 4, open_axes=[1])))
    add("Dense-image", L.Dense(2)(moved))
    ids = sheet.random.integers(0, 9, (3, 5))
    add("Embedding", L.Embedding(9, 4)(sheet.given(ids.astype("int32"))))
    add("Embedding-floats", L.Embedding(9, 2)(sheet.given(ids.astype("float32"))))
    add("BatchNormalization-vector", L.BatchNormalization(epsilon=0.1)(vector))
    add("BatchNormalization-no-gamma", L.BatchNormalization(scale=False)(steps))
    add("BatchNormalization-no-beta", L.BatchNormalization(axis=2, center=False)(moved))
    add("LayerNormalization", L.LayerNormalization()(steps))
    add("LayerNormalization-image", L.LayerNormalization(center=False, epsilon=0.1)(moved))
    add("LayerNormalization-axes", L.LayerNormalization([1, 3])(image))
    add("LayerNormalization-no-gamma", L.LayerNormalization(1, scale=False)(steps))
    add("Normalization-adapted", L.Normalization()(image))
    add("Normalization-given", L.Normalization(mean=[1, 2, 3], variance=[4, 5, 6])(moved))
    add("Rescaling", L.Rescaling(0.25, -1)(moved))
    add("Cropping1D", L.Cropping1D((1, 2))(steps))
    add("ZeroPadding1D", L.ZeroPadding1D((2, 1))(steps))
    add("UpSampling1D", L.UpSampling1D(3)(steps))
    add("Reshape", L.Reshape((2, -1, 5))(moved))
    add("Reshape-open", L.Reshape((-1, 2))(sheet.input(5, 4, open_axes=[1])))
    add("Reshape-to-image", L.Conv2D(2, 1)(L.Reshape((1, 1, 6))(vector)))
    add("Permute", L.Permute((2, 3, 1))(moved))
    add("RepeatVector", L.RepeatVector(3)(vector))
    add("Dropout", L.Dropout(0.5)(steps))
    add("SpatialDropout1D", L.SpatialDropout1D(0.5)(steps))
    add("AlphaDropout", L.AlphaDropout(0.5)(steps))
    add("GaussianDropout", L.GaussianDropout(0.5)(steps))
    add("GaussianNoise", L.GaussianNoise(0.5)(steps))
    add("ActivityRegularization", L.ActivityRegularization(0.1, 0.2)(steps))
    add("arithmetic", (2 - moved * 0.5 + image) / np.array([1, 2, 4], "float32"))


def augmentation(sheet):
    L = sheet.layers
    kinds = [L.RandomBrightness, L.RandomContrast, L.RandomRotation, L.RandomZoom]
    layers = [kind(0.2) for kind in kinds] + [L.RandomTranslation(0.1, 0.1), L.RandomFlip()]
    sheet.add("augmentation", sheet.keras.Sequential(layers)(sheet.input(4, 5, 3)))


def activations(sheet):
    L, add = sheet.layers, sheet.add
    x = sheet.input(4, 5, 3)
    moved = L.Conv2D(3, 1)(x)
    for name in ACTIVATIONS.split() + ([] if sheet.is_keras_2 else ["hard_swish"]):
        add(f"Activation-{name}", L.Activation(name)(x))
    add("Activation-softmax-image", L.Activation("softmax")(moved))
    add("Activation-layer", L.Dense(3, activation=L.LeakyReLU(0.1))(x))
    add("ReLU", L.ReLU()(x))
    add("ReLU-6", L.ReLU(6.0)(x))
    add("ReLU-leaky", L.ReLU(negative_slope=0.25)(x))
    add("ReLU-all", L.ReLU(5.0, 0.25, 2.0)(x))
    add("LeakyReLU", L.LeakyReLU(0.4)(x))
    add("PReLU", L.PReLU()(x))
    add("PReLU-shared", L.PReLU(shared_axes=[1, 2])(moved))
    add("ELU", L.ELU(0.5)(x))
    add("Softmax", L.Softmax(1)(moved))
    add("Softmax-axes", L.Softmax([1, 3])(moved))
    if sheet.is_keras_2:
        add("ThresholdedReLU", L.ThresholdedReLU(2.0)(x))


def merging(sheet):
    L, add = sheet.layers, sheet.add
    a, b = sheet.input(4, 5, 3), sheet.input(4, 5, 3)
    moved, vector = L.MaxPooling2D(2, 1, "same")(a), sheet.input(3)
    for kind in ("Add", "Multiply", "Average", "Maximum", "Minimum"):
        add(kind, getattr(L, kind)()([a, b, moved]))
    add("Subtract", L.Subtract()([b, moved]))
    add("Multiply-broadcast", L.Multiply()([moved, vector]))
    add("Concatenate", L.Concatenate()([a, moved, b]))
    add("Concatenate-rows", L.Concatenate(1)([moved, b]))
    add("Dot-vectors", L.Dot(1)([vector, sheet.input(3)]))
    add("Dot-normalized", L.Dot(-1, normalize=True)([vector, sheet.input(4, 3)]))
    add("Dot-axes", L.Dot((1, 2))([sheet.input(4, 2), sheet.input(3, 4)]))
    add("Dot-images", L.Dot(2)([moved, b]))


def attention(sheet):
    L, add = sheet.layers, sheet.add
    query = sheet.input(4, 6, small=True, open_axes=[1])
    value, key = sheet.input(5, 3, small=True), sheet.input(5, 6, small=True)
    scores, causal = {"return_attention_scores": True}, {"use_causal_mask": True}
    add("Attention", L.Attention()([query, key]))
    add("Attention-scaled", L.Attention(use_scale=True)([query, value, key], **scores))
    add("Attention-concat", L.Attention(True, score_mode="concat")([query, key], **causal))
    add("AdditiveAttention", L.AdditiveAttention()([query, sheet.input(5, 6), key]))
    add("AdditiveAttention-causal", L.AdditiveAttention(False)([key, key], **causal))
    heads = L.MultiHeadAttention
    add("MultiHeadAttention", heads(2, 4)(query, value))
    add("MultiHeadAttention-key", heads(3, 2, 5, use_bias=False)(query, value, key, **scores))
    add("MultiHeadAttention-causal", heads(2, 3, output_shape=(2, 4))(key, key, **causal))
    allowed = sheet.random.random((3, 4, 5)) < 0.6
    allowed[0, 1] = False
    mask = sheet.given(allowed)
    add("MultiHeadAttention-mask", heads(2, 3)(query, value, attention_mask=mask))
    add("MultiHeadAttention-scores", heads(2, 3)(query, value, attention_mask=mask, **scores))
    image = sheet.input(3, 4, 5, small=True)
    add("MultiHeadAttention-image", heads(2, 3)(image, image, **scores))
    add("MultiHeadAttention-rows", heads(2, 3, attention_axes=(1,))(image, image))


def recurrent(sheet):
    L, add = sheet.layers, sheet.add
    x, h, c = sheet.input(5, 4, open_axes=[1]), *(sheet.input(3, small=True) for _ in range(2))
    every = {"return_sequences": True, "return_state": True}
    add("SimpleRNN", L.SimpleRNN(3)(x))
    add("SimpleRNN-backwards", L.SimpleRNN(3, "relu", False, go_backwards=True, **every)(x))
    add("GRU", L.GRU(3, **every)(x, initial_state=h))
    add("GRU-reset-before", L.GRU(2, reset_after=False, recurrent_activation="hard_sigmoid")(x))
    add("LSTM", L.LSTM(3, **every)(x, initial_state=[h, c]))
    add("LSTM-backwards", L.LSTM(2, "softsign", use_bias=False, go_backwards=True)(x))
    add("RNN-GRUCell", L.RNN(L.GRUCell(2, use_bias=False))(x))
    cells = L.StackedRNNCells([L.LSTMCell(3), L.SimpleRNNCell(4), L.LSTMCell(2)])
    add("RNN-StackedRNNCells", L.RNN(cells, go_backwards=True, **every)(x))
    add("LSTMCell", L.LSTMCell(3)(sheet.input(4), [h, c]))


def wrappers(sheet):
    L, add = sheet.layers, sheet.add
    x, h, c = sheet.input(5, 4), *(sheet.input(3, small=True) for _ in range(2))
    steps = {"return_sequences": True}
    add("Bidirectional-concat", L.Bidirectional(L.LSTM(2, return_state=True, **steps))(x))
    add("Bidirectional-sum", L.Bidirectional(L.GRU(3), "sum")(x, initial_state=[h, c]))
    add("Bidirectional-mul", L.Bidirectional(L.SimpleRNN(2, **steps), "mul")(x))
    add("Bidirectional-none", L.Bidirectional(L.RNN(L.SimpleRNNCell(2), **steps), None)(x))
    other = L.GRU(2, go_backwards=True)
    add("Bidirectional-ave", L.Bidirectional(L.SimpleRNN(2), "ave", backward_layer=other)(x))
    add("TimeDistributed-Dense", L.TimeDistributed(L.Dense(3))(x))
    clips = sheet.input(2, 5, 5, 3)
    block = sheet.keras.Sequential([L.Conv2D(2, 3), L.BatchNormalization(), L.MaxPooling2D()])
    add("TimeDistributed-Sequential", L.TimeDistributed(block)(clips))


def masks(sheet):
    L, add = sheet.layers, sheet.add
    x, shifted = L.Masking(0.5)(sheet.padded(4, 0.5)), sheet.padded(4, shift=1)
    ids = sheet.given(np.array([[1, 2, 3, 0, 0], [0, 0, 4, 5, 6], [7, 0, 8, 1, 2]], "int32"))
    words = L.Embedding(9, 4, mask_zero=True)(ids)
    h, steps, mean = (
        sheet.input(3, small=True),
        {"return_sequences": True},
        L.GlobalAveragePooling1D,
    )
    add("Masking", x)
    add("Masking-LSTM", L.LSTM(3, return_state=True, **steps)(L.Dense(2)(x)))
    add("Masking-GRU-state", L.GRU(3, go_backwards=True, **steps)(x, initial_state=h))
    both_ways = L.Bidirectional(L.SimpleRNN(3, **steps))
    add("Masking-Bidirectional-state", mean()(both_ways(x, initial_state=[h, h])))
    add("Masking-zeros", L.SimpleRNN(2, zero_output_for_mask=True)(x))
    add("Masking-stacked", mean()(L.SimpleRNN(2, **steps)(x)))
    add("Masking-TimeDistributed", mean()(L.TimeDistributed(L.Dense(2))(x)))
    add("Embedding-Bidirectional", L.Bidirectional(L.GRU(2, **steps))(words))
    for kind in ("Add", "Multiply", "Maximum", "Concatenate"):
        # Some of these erase their inputs' masks in Keras 3, so each has inputs of its own.
        merged = getattr(L, kind)()([L.Masking()(shifted), L.Embedding(9, 4, mask_zero=True)(ids)])
        add(f"Masking-{kind}", [merged, mean()(merged)])
    add("Masking-Attention", L.Attention()([words, x], use_causal_mask=True))
    y = L.Embedding(9, 4, mask_zero=True)(ids)
    add("Masking-MultiHeadAttention", L.MultiHeadAttention(2, 3)(y, L.Masking()(shifted)))
    y = L.Embedding(9, 4, mask_zero=True)(ids)
    for _ in range(2):
        y = L.LayerNormalization()(L.Add()([y, L.MultiHeadAttention(2, 3)(y, y)]))
    add("Masking-transformer", [y, mean()(y)])


def nesting(sheet):
    keras, L, add = sheet.keras, sheet.layers, sheet.add
    x, y = sheet.input(6, 6, 3), sheet.input(6, 6, 3)
    shared = L.Conv2D(3, 3, padding="same")
    add("shared", shared(L.ReLU()(L.Add()([shared(x), shared(y)]))))

    frozen = keras.Sequential([L.Conv2D(3, 1), L.BatchNormalization(), L.Conv2D(3, 1)])
    a, b = keras.Input((6, 6, 3)), keras.Input((6, 6, 3))
    inner = L.BatchNormalization()(L.Conv2D(3, 1, trainable=False)(a))
    inner = L.Conv2D(3, 1)(frozen(inner))
    frozen.trainable = False
    pair = keras.Model([a, b], [inner, L.Subtract()([inner, L.BatchNormalization()(b)])])
    add("nested", pair(pair([x, y])))
    add("nested-Sequential", keras.Sequential([L.Flatten(), L.Dense(2)])(x))


def shared_across_models(sheet):
    keras, L = sheet.keras, sheet.layers
    shared, x, a = L.Dense(4), sheet.input(4), keras.Input((4,))
    inner = keras.Model(a, L.Dense(4)(shared(a)))
    sheet.add("shared", L.Dense(2)(inner(shared(x))))


def sequential(sheet):
    """Returns a model of its own, as a user would write it."""
    L = sheet.layers
    sheet.input(12, 12, 3, small=True)
    features = [L.Conv2D(8, 3, use_bias=False), L.BatchNormalization(), L.ReLU(), L.MaxPooling2D()]
    head = [L.Flatten(), L.Dropout(0.5), L.Dense(4, "softmax", name="scores")]
    return sheet.keras.Sequential([sheet.keras.Input((12, 12, 3), name="x0"), *features, *head])


SHEETS = [core, activations, merging, attention, recurrent, wrappers, masks, nesting]
SHEETS += [augmentation, shared_across_models, sequential]
