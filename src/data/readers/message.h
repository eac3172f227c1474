/* Protocol buffers, through protobuf-c. */
#ifndef OM_DATA_READERS_MESSAGE_H
#define OM_DATA_READERS_MESSAGE_H

#include "data/readers/reader.h"

#include <protobuf-c/protobuf-c.h>

/* Makes contents->message of contents->record. what is the type's name, for a failure's message. */
om_status om_unpack_message(const ProtobufCMessageDescriptor *type, const char *what,
                            om_contents *contents);

#endif
