/* JPEG, through libjpeg-turbo's libjpeg interface: unlike TurboJPEG, it tells warnings apart. */
#include "data/jpeg.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "data/codec.h"
#include "data/orientation.h"

#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>

#include <jerror.h>

/* Each scan costs a pass over the whole image, however few bytes it has. Encoders write about 10.
 */
enum { MAX_SCANS = 100 };

typedef struct jpeg_reader {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
    om_status failure;
    const uint8_t *exif;
    size_t exif_length;
} jpeg_reader;

static _Noreturn void escape(jpeg_reader *reader, om_status failure) {
    reader->failure = failure;
    longjmp(reader->escape, 1);
}

static om_status truncated(void) {
    return OM_FAIL(OM_ERROR_FORMAT, "truncated JPEG file");
}

static om_status explain(j_common_ptr jpeg) {
    char text[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, text);
    switch (jpeg->err->msg_code) {
    case JWRN_JPEG_EOF:
        return truncated();
    case JERR_OUT_OF_MEMORY:
        return OM_FAIL(OM_ERROR_MEMORY, "out of memory for the JPEG image");
    case JERR_IMAGE_TOO_BIG:
        return OM_FAIL(OM_ERROR_LIMIT, "the JPEG image is past a limit: %s", text);
    case JERR_BAD_PRECISION:
    case JERR_CONVERSION_NOTIMPL:
    case JERR_SOF_UNSUPPORTED:
        return OM_FAIL(OM_ERROR_UNSUPPORTED, "unsupported kind of JPEG file: %s", text);
    default:
        return OM_FAIL(OM_ERROR_FORMAT, "damaged JPEG file: %s", text);
    }
}

static void on_error(j_common_ptr jpeg) {
    escape(jpeg->client_data, explain(jpeg));
}

/* After the other warnings, libjpeg would make up pixels. */
static bool is_harmless(int warning) {
    return warning == JWRN_EXTRANEOUS_DATA || warning == JWRN_JFIF_MAJOR ||
           warning == JWRN_ADOBE_XFORM || warning == JWRN_NOT_SEQUENTIAL;
}

static void on_message(j_common_ptr jpeg, int level) {
    if (level < 0 && !is_harmless(jpeg->err->msg_code)) {
        on_error(jpeg);
    }
}

static void on_progress(j_common_ptr jpeg) {
    jpeg_reader *reader = jpeg->client_data;
    if (reader->jpeg.input_scan_number > MAX_SCANS) {
        escape(reader,
               OM_FAIL(OM_ERROR_LIMIT, "the JPEG image is past the limit of %d scans", MAX_SCANS));
    }
}

/* Notes where the first EXIF segment is. jpeg_save_markers would copy every APP1 segment, in time
 * that grows with the square of their number. */
static boolean on_app1(j_decompress_ptr jpeg) {
    jpeg_reader *reader = jpeg->client_data;
    const uint8_t *segment = jpeg->src->next_input_byte;
    size_t left = jpeg->src->bytes_in_buffer;
    size_t length = left < 2 ? 0 : (size_t)(segment[0] << 8 | segment[1]);
    length = length < 2 ? 2 : length; /* It counts its own two bytes. */
    if (length > left) {
        escape(reader, truncated());
    }
    if (!reader->exif && om_has_exif_prefix(segment + 2, length - 2)) {
        reader->exif = segment + 2;
        reader->exif_length = length - 2;
    }
    jpeg->src->skip_input_data(jpeg, (long)length);
    return TRUE;
}

/* Files hold 255 for no ink, as Adobe's programs write them. */
static void inks_to_rgb(const uint8_t *inks, size_t width, uint8_t *rgb) {
    for (size_t x = 0; x < width; x++) {
        for (size_t c = 0; c < 3; c++) {
            rgb[3 * x + c] = (uint8_t)((inks[4 * x + c] * inks[4 * x + 3] + 127) / 255);
        }
    }
}

static void read_rows(j_decompress_ptr jpeg, const om_pixels *pixels) {
    JSAMPARRAY inks = NULL;
    if (jpeg->out_color_space == JCS_CMYK) {
        inks = jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, 4 * jpeg->output_width, 1);
    }
    for (int32_t y = 0; y < pixels->height; y++) {
        JSAMPROW row = om_pixel_at(pixels, y, 0);
        jpeg_read_scanlines(jpeg, inks ? inks : &row, 1);
        if (inks) {
            inks_to_rgb(inks[0], jpeg->output_width, row);
        }
    }
}

/* Returns the channels that read_rows will give. */
static int32_t choose_colours(j_decompress_ptr jpeg, int32_t wanted) {
    bool grey = jpeg->num_components == 1 && wanted == 1;
    if (!grey && jpeg->out_color_space != JCS_CMYK) {
        jpeg->out_color_space = JCS_RGB;
    }
    return grey ? 1 : 3;
}

static om_status start(j_decompress_ptr jpeg) {
    jpeg_start_decompress(jpeg);
    for (int i = 0; i < jpeg->num_components; i++) {
        /* A component gets its table with its first scan; libjpeg is silent if none comes. */
        if (!jpeg->comp_info[i].quant_table) {
            return truncated();
        }
    }
    return OM_OK;
}

/* What to do once the header is read. */
typedef om_status jpeg_task(jpeg_reader *reader, void *job);

/* The reader lives in the caller, since longjmp leaves this function's variables undefined. */
static om_status run_or_escape(jpeg_reader *reader, const uint8_t *bytes, size_t length,
                               jpeg_task *task, void *job) {
    if (setjmp(reader->escape)) {
        return reader->failure;
    }
    jpeg_create_decompress(&reader->jpeg);
    reader->jpeg.progress = &reader->progress;
    jpeg_mem_src(&reader->jpeg, bytes, length);
    jpeg_set_marker_processor(&reader->jpeg, JPEG_APP0 + 1, on_app1);
    jpeg_read_header(&reader->jpeg, TRUE);
    return task(reader, job);
}

static om_status run(const uint8_t *bytes, size_t length, jpeg_task *task, void *job) {
    jpeg_reader reader = {.progress.progress_monitor = on_progress};
    reader.jpeg.client_data = &reader;
    reader.jpeg.err = jpeg_std_error(&reader.errors);
    reader.errors.error_exit = on_error;
    reader.errors.emit_message = on_message;
    om_status status = run_or_escape(&reader, bytes, length, task, job);
    jpeg_destroy_decompress(&reader.jpeg);
    return status;
}

/* Leaves the image without pixels. */
static om_status read_header(jpeg_reader *reader, void *job) {
    om_decoding *decoding = job;
    if (decoding->apply_exif && reader->exif) {
        OM_TRY(om_read_orientation(reader->exif, reader->exif_length, &decoding->orientation));
    }
    decoding->image.height = (int32_t)reader->jpeg.image_height;
    decoding->image.width = (int32_t)reader->jpeg.image_width;
    return om_check_image_size(decoding->image.height, decoding->image.width);
}

static om_status read_image(jpeg_reader *reader, void *job) {
    om_decoding *decoding = job;
    j_decompress_ptr jpeg = &reader->jpeg;
    OM_TRY(read_header(reader, job));
    OM_TRY(om_image_create(jpeg->image_height, jpeg->image_width,
                           choose_colours(jpeg, decoding->channels), &decoding->image));
    OM_TRY(start(jpeg));
    om_pixels pixels = om_pixels_of(&decoding->image);
    read_rows(jpeg, &pixels);
    jpeg_finish_decompress(jpeg);
    return OM_OK;
}

om_status om_decode_jpeg(om_decoding *decoding) {
    return run(decoding->bytes, decoding->length, read_image, decoding);
}

om_status om_jpeg_open(const uint8_t *bytes, size_t length, bool apply_exif, om_jpeg_file *file) {
    om_decoding header = {.apply_exif = apply_exif, .orientation = OM_UPRIGHT};
    OM_TRY(run(bytes, length, read_header, &header));
    bool swap = om_swaps_axes(header.orientation);
    *file = (om_jpeg_file){
        .bytes = bytes,
        .length = length,
        .height = swap ? header.image.width : header.image.height,
        .width = swap ? header.image.height : header.image.width,
        .orientation = header.orientation,
    };
    return OM_OK;
}

om_rect om_jpeg_with_margins(const om_jpeg_file *file, int32_t shrink, om_rect part) {
    om_rect corner = om_stored_part((om_rect){0, 0, 1, 1}, file->orientation, 2, 2);
    bool swap = om_swaps_axes(file->orientation);
    part.top +=
        (swap ? corner.left : corner.top) * (om_round_up(file->height, shrink) - file->height);
    part.left +=
        (swap ? corner.top : corner.left) * (om_round_up(file->width, shrink) - file->width);
    return part;
}

typedef struct part_job {
    const om_jpeg_file *file;
    int32_t shrink, channels;
    om_rect upright;
    om_scratch *scratch;
    om_pixels stored;
} part_job;

/* Returns the first column that will be decoded. Upsampling treats the crop's edges as the image's,
 * and changes its method for rows of two samples or fewer, so the crop gets a margin. */
static int64_t crop_columns(j_decompress_ptr jpeg, om_rect part) {
    int64_t margin = jpeg->max_h_samp_factor > 1 ? 2 * (int64_t)jpeg->max_h_samp_factor : 0;
    int64_t end = om_min(part.left + part.width + margin, jpeg->output_width);
    JDIMENSION left = (JDIMENSION)om_max(part.left - margin, 0);
    JDIMENSION width = (JDIMENSION)end - left;
    jpeg_crop_scanline(jpeg, &left, &width);
    return left;
}

/* Skipping all the way would read nothing, so the last row is decoded. */
static void read_to_end(j_decompress_ptr jpeg) {
    if (jpeg->output_scanline < jpeg->output_height) {
        jpeg_skip_scanlines(jpeg, jpeg->output_height - jpeg->output_scanline - 1);
        JDIMENSION bytes = jpeg->output_width * (JDIMENSION)jpeg->output_components;
        jpeg_read_scanlines(jpeg,
                            jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, bytes, 1), 1);
    }
    jpeg_finish_decompress(jpeg);
}

static om_status read_part(jpeg_reader *reader, void *argument) {
    part_job *job = argument;
    j_decompress_ptr jpeg = &reader->jpeg;
    int32_t channels = choose_colours(jpeg, job->channels);
    jpeg->scale_denom = (unsigned)job->shrink;
    OM_TRY(start(jpeg));
    om_rect part = om_stored_part(job->upright, job->file->orientation, jpeg->output_height,
                                  jpeg->output_width);
    int64_t left = crop_columns(jpeg, part);
    om_pixels rows;
    OM_TRY(om_pixels_take(job->scratch, part.height, jpeg->output_width, channels, &rows));
    jpeg_skip_scanlines(jpeg, (JDIMENSION)part.top);
    read_rows(jpeg, &rows);
    if (!job->file->known_sound) {
        read_to_end(jpeg);
    }
    job->stored = om_pixels_part(&rows, (om_rect){0, part.left - left, part.height, part.width});
    return OM_OK;
}

om_status om_jpeg_decode_part(const om_jpeg_file *file, int32_t shrink, om_rect part,
                              int32_t channels, om_scratch *scratch, om_pixels *pixels) {
    part_job job = {
        .file = file, .shrink = shrink, .channels = channels, .upright = part, .scratch = scratch};
    OM_TRY(run(file->bytes, file->length, read_part, &job));
    if (job.stored.channels != channels) {
        OM_TRY(om_pixels_duplicate(scratch, channels, &job.stored));
    }
    if (file->orientation == OM_UPRIGHT) {
        *pixels = job.stored;
        return OM_OK;
    }
    OM_TRY(om_pixels_take(scratch, part.height, part.width, channels, pixels));
    om_copy_upright(&job.stored, file->orientation, pixels);
    return OM_OK;
}
