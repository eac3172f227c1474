#include "data/readers/message.h"

#include "core/error.h"
#include "core/memory.h"

static void *allocate(void *ran_out, size_t size) {
    void *block = om_resize(NULL, size, 1);
    *(bool *)ran_out |= !block;
    return block;
}

static void release(void *ran_out, void *block) {
    (void)ran_out;
    om_free(block);
}

static void free_message(void *message) {
    protobuf_c_message_free_unpacked(message, &(ProtobufCAllocator){.free = release});
}

om_status om_unpack_message(const ProtobufCMessageDescriptor *type, const char *what,
                            om_contents *contents) {
    bool ran_out = false;
    contents->free_message = free_message;
    contents->message =
        protobuf_c_message_unpack(type, &(ProtobufCAllocator){allocate, release, &ran_out},
                                  contents->record.length, contents->record.bytes);
    if (ran_out) {
        return OM_ERROR_MEMORY;
    }
    return contents->message ? OM_OK : OM_FAIL(OM_ERROR_FORMAT, "the record is not a %s", what);
}
