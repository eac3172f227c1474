/* WebP, through libwebp. An animation gives its first frame. */
#include "core/error.h"
#include "data/codec.h"
#include "data/orientation.h"

#include <webp/decode.h>
#include <webp/demux.h>

enum { RIFF_SIZE_AT = 4, RIFF_HEADER_BYTES = 8 };

static om_status damaged(void) {
    return OM_FAIL(OM_ERROR_FORMAT, "damaged WebP file");
}

/* The demuxer has checked that the frame lies within the canvas. */
static om_status paint(const WebPIterator *frame, om_image *canvas) {
    size_t row_bytes = om_image_row_bytes(canvas);
    size_t start = (size_t)frame->y_offset * row_bytes + (size_t)frame->x_offset * 3;
    bool painted =
        WebPDecodeRGBInto(frame->fragment.bytes, frame->fragment.size, canvas->pixels + start,
                          om_image_bytes(canvas) - start, (int)row_bytes);
    return painted ? OM_OK : damaged();
}

static om_status read_image(const WebPDemuxer *file, om_decoding *decoding) {
    OM_TRY(om_image_create(WebPDemuxGetI(file, WEBP_FF_CANVAS_HEIGHT),
                           WebPDemuxGetI(file, WEBP_FF_CANVAS_WIDTH), 3, &decoding->image));
    WebPIterator frame;
    om_status status =
        WebPDemuxGetFrame(file, 1, &frame) ? paint(&frame, &decoding->image) : damaged();
    WebPDemuxReleaseIterator(&frame);

    WebPChunkIterator exif;
    if (status == OM_OK && decoding->apply_exif && WebPDemuxGetChunk(file, "EXIF", 1, &exif)) {
        status = om_read_orientation(exif.chunk.bytes, exif.chunk.size, &decoding->orientation);
        WebPDemuxReleaseChunkIterator(&exif);
    }
    return status;
}

om_status om_decode_webp(om_decoding *decoding) {
    if (om_read_u32le(decoding->bytes + RIFF_SIZE_AT) > decoding->length - RIFF_HEADER_BYTES) {
        return OM_FAIL(OM_ERROR_FORMAT, "truncated WebP file");
    }
    WebPDemuxer *file = WebPDemux(&(WebPData){decoding->bytes, decoding->length});
    om_status status = file ? read_image(file, decoding) : damaged();
    WebPDemuxDelete(file);
    return status;
}
