/* Images from files and pipes. */
#include "data/samples.h"
#include "support/test.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static om_status load_descriptor(int descriptor, om_image *image) {
    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", descriptor);
    return om_image_load(path, 3, true, image);
}

static void assert_loads(int descriptor, const om_image *picture) {
    om_image image;
    assert_ok(load_descriptor(descriptor, &image));
    assert_int_equal(image.height, picture->height);
    assert_int_equal(image.width, picture->width);
    assert_memory_equal(image.pixels, picture->pixels,
                        (size_t)picture->height * om_image_row_bytes(picture));
    om_image_free(&image);
}

static void files_load_up_to_the_limit(void **state) {
    (void)state;
    om_image picture = sample_picture(9, 7);
    sample file = sample_encode(&picture, PNG_PLAIN);
    int descriptor = memfd_create("image", 0);
    om_image image;
    assert_fails(load_descriptor(descriptor, &image), OM_ERROR_FORMAT, "empty");

    assert_int_equal(write(descriptor, file.bytes, file.length), file.length);
    assert_loads(descriptor, &picture);

    assert_int_equal(ftruncate(descriptor, (off_t)OM_MAX_IMAGE_FILE_BYTES + 1), 0);
    assert_fails(load_descriptor(descriptor, &image), OM_ERROR_LIMIT, "1024 MiB");
    close(descriptor);
    free(file.bytes);
    om_image_free(&picture);
}

typedef struct feed {
    int ends[2];
    sample file;
    ssize_t written;
} feed;

static void *write_and_close(void *argument) {
    feed *job = argument;
    job->written = write(job->ends[1], job->file.bytes, job->file.length);
    close(job->ends[1]);
    return NULL;
}

static void pipes_load_however_long(void **state) {
    (void)state;
    om_image picture = sample_picture(700, 700);
    feed job = {.file = sample_encode(&picture, PNG_PLAIN)};
    assert_true(job.file.length > 512 << 10); /* The buffer must grow twice. */
    pthread_t writer;
    assert_int_equal(pipe(job.ends), 0);
    assert_int_equal(pthread_create(&writer, NULL, write_and_close, &job), 0);
    assert_loads(job.ends[0], &picture);
    pthread_join(writer, NULL);
    assert_int_equal(job.written, job.file.length);
    close(job.ends[0]);
    free(job.file.bytes);
    om_image_free(&picture);
}

static void other_paths_are_refused(void **state) {
    (void)state;
    om_image image;
    assert_fails(om_image_load("no such image", 3, true, &image), OM_ERROR_IO, "No such file");
    assert_fails(om_image_load(".", 3, true, &image), OM_ERROR_IO, "directory");
    assert_fails(om_image_load("/dev/zero", 3, true, &image), OM_ERROR_FORMAT, "not a JPEG");
    assert_null(image.pixels);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_load_up_to_the_limit),
        cmocka_unit_test(pipes_load_however_long),
        cmocka_unit_test(other_paths_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
