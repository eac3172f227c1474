/* Trains a small ConvNet on Fashion-MNIST, from Debian's package dataset-fashion-mnist.
 * Usage: fashion_mnist [--eager] [--epochs N] [FOLDER] */
#include <getopt.h>
#include <ommat/ommat.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 28, PIXELS = SIDE * SIDE, CLASSES = 10, BATCH = 100, TRAIN = 60000, TEST = 10000 };
enum { IMAGES, LABELS };

static void check(om_status status, const char *cause) {
    if (status != OM_OK) {
        fprintf(stderr, "fashion_mnist: %s\n", cause ? cause : om_last_error());
        exit(1);
    }
}

/* The network. */

static om_value *relu_pool(om_context *ctx, const om_module *self, om_value *x, om_mode mode,
                           void *user) {
    (void)self, (void)mode, (void)user;
    return om_max_pool2d(ctx, om_relu(ctx, x), OM_POOL2D(.window = {2, 2}));
}

static om_value *head(om_context *ctx, const om_module *self, om_value *x, om_mode mode,
                      void *user) {
    (void)user;
    x = om_reshape(ctx, x, 2, (int64_t[]){om_value_dims(x)[0], -1});
    x = om_relu(ctx, om_forward(ctx, om_module_child(self, "hidden"), x, mode));
    x = om_forward(ctx, om_module_child(self, "dropout"), x, mode);
    return om_forward(ctx, om_module_child(self, "out"), x, mode);
}

static void add_stage(om_module *net, const char *name, int in, int out) {
    om_module *stage = om_nn_module(net, name, NULL, NULL); /* It calls its children in order. */
    om_nn_conv2d(stage, "conv", in, out, 3, 3, false, OM_CONV2D(.padding_mode = OM_PAD_SAME));
    om_nn_batch_norm(stage, "norm", out, NULL);
    om_nn_module(stage, "pool", relu_pool, NULL);
}

static om_module *make_network(void) {
    om_module *net = NULL;
    check(om_module_create(OM_MODULE(.seed = 1), &net), NULL);
    add_stage(net, "stage1", 1, 32);
    add_stage(net, "stage2", 32, 64);
    om_module *top = om_nn_module(net, "head", head, NULL);
    om_nn_dense(top, "hidden", 64 * 7 * 7, 128, true);
    om_nn_dropout(top, "dropout", 0.2);
    om_nn_dense(top, "out", 128, CLASSES, true);
    check(om_module_status(net), om_module_error(net));
    return net;
}

/* The steps, each written once for both ways of running it. */

typedef struct learner {
    om_module *net;
    om_optimizer *optimizer;
} learner;

static void train_step(om_context *ctx, om_value *const *batch, om_value **loss, void *user) {
    const learner *self = user;
    om_tape *tape = om_optimizer_tape(ctx, self->optimizer, NULL);
    om_value *logits = om_forward(ctx, self->net, batch[IMAGES], OM_TRAIN);
    *loss = om_cross_entropy(ctx, logits, batch[LABELS], NULL);
    om_optimizer_step(ctx, self->optimizer, tape, *loss);
}

static void predict(om_context *ctx, om_value *const *batch, om_value **logits, void *net) {
    *logits = om_forward(ctx, net, batch[IMAGES], OM_EVALUATE);
}

static void train_eagerly(om_context *ctx, learner *self, om_tensor **batch, om_tensor **loss) {
    om_scope_open(ctx);
    om_value *inputs[] = {om_constant(ctx, batch[IMAGES]), om_constant(ctx, batch[LABELS])};
    om_value *output = NULL;
    train_step(ctx, inputs, &output, self);
    check(om_read(ctx, output, OM_NCHW, loss), NULL);
    om_scope_close(ctx);
}

/* The data. */

static om_dataset *open_split(const char *folder, om_split split) {
    om_dataset *data = NULL;
    check(om_dataset_open(&folder, 1, OM_DATASET(.split = split), &data), NULL);
    return data;
}

/* New tensors of the samples with these indices. */
static void make_batch(const om_dataset *data, const int *indices, om_tensor **batch) {
    check(om_tensor_create(4, (int64_t[]){BATCH, 1, SIDE, SIDE}, NULL, &batch[IMAGES]), NULL);
    check(om_tensor_create(1, (int64_t[]){BATCH}, OM_TENSOR(.dtype = OM_I64), &batch[LABELS]),
          NULL);
    float *images = om_tensor_data(batch[IMAGES]);
    int64_t *labels = om_tensor_data(batch[LABELS]);
    for (int i = 0; i < BATCH; i++) {
        om_record *record = NULL;
        check(om_record_read(data, indices[i], &record), NULL);
        const om_record_info *sample = om_record_describe(record);
        if (sample->height != SIDE || sample->image_length != PIXELS) {
            check(OM_ERROR_FORMAT, "the images are not 28x28 grey pixels");
        }
        for (int pixel = 0; pixel < PIXELS; pixel++) {
            *images++ = (float)sample->image[pixel] / 255;
        }
        labels[i] = sample->label;
        om_record_destroy(record);
    }
}

static void release(om_tensor **batch, om_tensor *result) {
    om_tensor_release(batch[IMAGES]);
    om_tensor_release(batch[LABELS]);
    om_tensor_release(result);
}

static void shuffle(int *order, int count) {
    static uint64_t state = 1;
    for (int i = 0; i < count; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        int other = (int)((state >> 33) % (uint64_t)(i + 1));
        order[i] = order[other];
        order[other] = i;
    }
}

/* The loops. */

static double accuracy(om_function *network, const om_dataset *data) {
    static int order[TEST];
    shuffle(order, TEST);
    int correct = 0;
    for (int first = 0; first < TEST; first += BATCH) {
        om_tensor *batch[2];
        om_tensor *logits = NULL;
        make_batch(data, order + first, batch);
        check(om_function_run(network, batch, &logits), NULL);
        const float *scores = om_tensor_data(logits);
        const int64_t *labels = om_tensor_data(batch[LABELS]);
        for (int i = 0; i < BATCH; i++, scores += CLASSES) {
            int best = 0;
            for (int label = 1; label < CLASSES; label++) {
                best = scores[label] > scores[best] ? label : best;
            }
            correct += best == labels[i];
        }
        release(batch, logits);
    }
    return (double)correct / TEST;
}

static void fit(learner *self, const om_dataset *train, const om_dataset *test, int epochs,
                bool eager) {
    static int order[TRAIN];
    om_context *ctx = NULL;
    om_function *step = NULL;
    om_function *network = NULL;
    check(eager ? om_context_create(NULL, &ctx)
                : om_function_create(train_step, self, 2, 1, NULL, &step),
          NULL);
    check(om_function_create(predict, self->net, 1, 1, NULL, &network), NULL);
    for (int epoch = 0; epoch < epochs; epoch++) {
        shuffle(order, TRAIN);
        double total = 0;
        for (int first = 0; first < TRAIN; first += BATCH) {
            /* The rate climbs for a fifth of the run, and then falls to zero. */
            double done = (epoch + (double)first / TRAIN) / epochs;
            double rate = 3e-3 * (done < 0.2 ? done / 0.2 : (1 - done) / 0.8);
            check(om_optimizer_set_rate(self->optimizer, rate), NULL);

            om_tensor *batch[2];
            om_tensor *loss = NULL;
            make_batch(train, order + first, batch);
            if (eager) {
                train_eagerly(ctx, self, batch, &loss);
            } else {
                check(om_function_run(step, batch, &loss), NULL);
            }
            total += *(const float *)om_tensor_data(loss);
            release(batch, loss);
        }
        printf("epoch %d: loss %.4f, test accuracy %.2f%%\n", epoch + 1, total * BATCH / TRAIN,
               100 * accuracy(network, test));
        fflush(stdout);
    }
    om_function_destroy(network);
    om_function_destroy(step);
    om_context_destroy(ctx);
}

int main(int count, char **arguments) {
    const struct option flags[] = {
        {"eager", no_argument, NULL, 'e'}, {"epochs", required_argument, NULL, 'n'}, {0}};
    bool eager = false;
    long epochs = 4;
    for (int flag; (flag = getopt_long(count, arguments, "", flags, NULL)) != -1;) {
        eager = eager || flag == 'e';
        epochs = flag == 'n' ? strtol(optarg, NULL, 10) : epochs;
        if (flag == '?' || epochs < 1 || epochs > 1000) {
            fputs("usage: fashion_mnist [--eager] [--epochs 1..1000] [FOLDER]\n", stderr);
            return 2;
        }
    }
    const char *folder = optind < count ? arguments[optind] : "/usr/share/datasets/fashion-mnist";
    om_dataset *train = open_split(folder, OM_SPLIT_TRAIN);
    om_dataset *test = open_split(folder, OM_SPLIT_VALIDATION);

    learner self = {.net = make_network()};
    check(om_adamw_create(self.net, 0, OM_ADAMW(.weight_decay = 0.05, .spare_biases = 1),
                          &self.optimizer),
          NULL);
    fit(&self, train, test, (int)epochs, eager);

    om_optimizer_destroy(self.optimizer);
    om_module_destroy(self.net);
    om_dataset_release(train);
    om_dataset_release(test);
    return 0;
}
