#include "data/readers/image_file.h"

#include "core/error.h"
#include "core/memory.h"
#include "data/readers/handle.h"

om_status om_image_file_path(const om_source *source, const char *entry, om_path *path) {
    return om_path_join(path, entry[0] == '/' ? "" : source->details, entry);
}

om_status om_image_file_read(const om_source *source, int64_t index, om_contents *contents) {
    om_path path;
    om_file file;
    OM_TRY(om_image_file_path(source, om_strings_at(&source->entries, index), &path));
    OM_TRY(om_file_open(source->dataset->folder, path.text, &file));
    om_status status = om_file_load(&file, 0, file.size, &contents->stored);
    om_file_close(&file);
    contents->record = (om_byte_string){contents->stored.bytes, contents->stored.length};
    contents->image = contents->record;
    return status;
}

char *om_image_file_name(const om_source *source, int64_t index) {
    const char *entry = om_strings_at(&source->entries, index);
    om_path path;
    return om_string_copy(om_image_file_path(source, entry, &path) == OM_OK ? path.text : entry);
}
