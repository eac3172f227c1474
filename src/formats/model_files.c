#include "formats/model_files.h"

#include "core/error.h"
#include "core/text.h"
#include "formats/file_names.h"
#include "formats/hub/hub.h"
#include "formats/importers.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

bool om_has_model_suffix(const char *name) {
    const char *dot = strrchr(name, '.');
    return om_importer_by_suffix(name) ||
           (dot &&
            om_is_one_of(dot, OM_WORDS(".safetensors", ".pt", ".pth", ".bin", ".ckpt", ".json")));
}

static bool is_saved_model(const char *name) {
    return om_is_one_of(name, OM_WORDS("saved_model.pb", "saved_model.pbtxt"));
}

static om_status refuse_saved_model(void) {
    return OM_FAIL(OM_ERROR_UNSUPPORTED,
                   "not supported: a TensorFlow SavedModel; save the model as a .keras file, or "
                   "convert it to ONNX with tf2onnx");
}

static om_status choose_graph(const char *folder, int count, const om_path *last, om_path *graph) {
    OM_TRY(om_path_join(graph, folder, OM_ONNX_FILE));
    if (count == 1) {
        *graph = *last;
    }
    return count == 1 || om_path_exists(graph)
               ? OM_OK
               : OM_FAIL(OM_ERROR_ARGUMENT, "the folder has %d ONNX or Keras files: name one",
                         count);
}

static om_status find_only_weights(const char *folder, om_path *weights) {
    DIR *listing = opendir(folder);
    if (!listing) {
        return OM_FAIL(OM_ERROR_IO, "%m");
    }
    int found = 0;
    int graphs = 0;
    om_path graph;
    bool sharded = false;
    bool pickled = false;
    bool saved_model = false;
    om_status status = OM_OK;
    for (struct dirent *entry = readdir(listing); entry && status == OM_OK;
         entry = readdir(listing)) {
        const char *name = entry->d_name;
        sharded = sharded || om_ends_with(name, ".safetensors.index.json");
        pickled = pickled || om_ends_with(name, ".bin") || om_ends_with(name, ".pth");
        saved_model = saved_model || is_saved_model(name);
        if (name[0] != '.' && om_ends_with(name, ".safetensors")) {
            found++;
            status = om_path_format(weights, "%s/%s", folder, name);
        } else if (name[0] != '.' && om_importer_by_suffix(name)) {
            graphs++;
            status = om_path_join(&graph, folder, name);
        }
    }
    closedir(listing);
    OM_TRY(status);
    if (sharded) {
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "weights split into shards are not supported");
    }
    if (found > 1) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the folder has %d .safetensors files: name one", found);
    }
    if (found == 1 && graphs > 0 && om_ends_with(weights->text, "/" OM_CHECKPOINT_FILE)) {
        found = 0; /* A training run's folder. */
    }
    /* Beside PyTorch's weights, an HDF5 file is TensorFlow's copy of them, and no model. */
    if (found == 0 && graphs > 0 && (!pickled || om_ends_with(graph.text, ".onnx"))) {
        return choose_graph(folder, graphs, &graph, weights);
    }
    if (found == 0 && saved_model) {
        return refuse_saved_model();
    }
    if (found == 0) {
        return OM_FAIL(OM_ERROR_IO,
                       "the folder has no .safetensors file, nor an ONNX or a Keras model%s",
                       pickled ? ", and PyTorch's own checkpoints are not supported" : "");
    }
    return OM_OK;
}

/* Links are not resolved: in a hub snapshot they lead away from the configs. */
static om_status find_configs(om_model_files *files) {
    const char *weights = files->weights.text;
    const char *slash = strrchr(weights, '/');
    int length = slash ? (int)(slash - weights) + 1 : 0;
    OM_TRY(om_path_format(&files->config, "%.*s" OM_CONFIG_FILE, length, weights));
    return om_path_format(&files->preprocessor, "%.*s" OM_PREPROCESSOR_FILE, length, weights);
}

static om_status locate_in_folder(const char *folder, om_model_files *files) {
    OM_TRY(om_path_format(&files->weights, "%s%s" OM_WEIGHTS_FILE, folder,
                          om_ends_with(folder, "/") ? "" : "/"));
    if (!om_path_exists(&files->weights)) {
        OM_TRY(om_blame(find_only_weights(folder, &files->weights), folder));
    }
    return find_configs(files);
}

om_status om_model_files_locate(const char *name, const om_model_options *options,
                                om_model_files *files) {
    files->hub_ref.text[0] = '\0';
    if (!*name) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "the model's name is empty");
    }
    struct stat found;
    if (stat(name, &found) == 0) {
        if (S_ISDIR(found.st_mode)) {
            return locate_in_folder(name, files);
        }
        if (is_saved_model(om_base_name(name))) {
            return om_blame(refuse_saved_model(), name);
        }
        OM_TRY(om_path_format(&files->weights, "%s", name));
        return find_configs(files);
    }
    int cause = errno;
    if (om_is_architecture(name)) {
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "%s is an architecture, with no trained weights: name a model file, or a "
                       "hub id such as timm/%s.a1_in1k",
                       name, name);
    }
    om_path id;
    if (om_hub_id_in_address(name, &id)) {
        return OM_FAIL(OM_ERROR_ARGUMENT, "%.2048s is a web address: use the hub id %s", name,
                       id.text);
    }
    if (!om_is_hub_id(name) || om_has_model_suffix(name)) {
        errno = cause;
        return OM_FAIL(OM_ERROR_IO, "%.2048s: %m%s", name,
                       strpbrk(name, "/.") ? "" : " (a hub id has the form owner/name)");
    }
    om_path snapshot;
    OM_TRY(om_blame(om_hub_snapshot(name, options, &snapshot, &files->hub_ref), name));
    return locate_in_folder(snapshot.text, files);
}
