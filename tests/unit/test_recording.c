/* Recordings of random profiles: whole, cut off and damaged. */
#include <sys/mman.h>

#include "harness.h"
#include "profile/recording.h"

enum {
    FLUSHES = 5
};

struct written {
    struct profile *profile;
    GBytes *bytes;
    size_t size_after[FLUSHES];
    guint samples_after[FLUSHES];
};

static u32 pick(GRand *random, u32 count)
{
    return (u32)g_rand_int_range(random, 1, (gint32)count);
}

static u32 add_name(struct profile *profile, GRand *random)
{
    g_autofree char *name = g_strdup_printf("name %u", g_rand_int(random));
    return profile_add_string(profile, name);
}

static void grow(struct profile *profile, GRand *random, int count)
{
    profile_add_module(profile, (struct module){MODULE_FILE, add_name(profile, random), 0});
    profile_add_thread(profile,
                       (struct thread){g_rand_int(random), 2, add_name(profile, random), 0});
    for (int i = 0; i < count; i++) {
        u32 location = profile_add_location(
            profile, (struct location){(u64)g_rand_int(random) << (i % 33),
                                       pick(random, profile->modules.count), 0});
        struct frame frame = {add_name(profile, random), 0, (u32)i,
                              i % 3 ? 0 : profile->frames.count - 1};
        profile_name_location(profile, location, profile_add_frame(profile, frame));
        u32 caller = (u32)g_rand_int_range(random, 0, (gint32)profile->stacks.count);
        profile_add_stack(profile, (struct stack){caller, pick(random, profile->locations.count)});
        struct sample sample = {
            {g_rand_int(random)}, (u64)i, pick(random, profile->stacks.count), 0, 0, i % 2};
        sample.thread = pick(random, profile->threads.count);
        g_array_append_val(profile->samples, sample);
    }
    profile->facts.lost++;
}

static struct written write_random(int count)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    auto_close int fd = memfd_create("recording", 0);
    owned(recording_writer) writer = recording_writer_new(fd);
    struct written written = {.profile = profile_new()};
    for (int i = 0; i < FLUSHES; i++) {
        guint first = written.profile->samples->len;
        grow(written.profile, random, count);
        assert_true(recording_flush(writer, written.profile, first, nullptr));
        written.size_after[i] = (size_t)lseek(fd, 0, SEEK_CUR);
        written.samples_after[i] = written.profile->samples->len;
    }
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, false, nullptr);
    written.bytes = g_mapped_file_get_bytes(file);
    return written;
}

static void written_clear(struct written *written)
{
    profile_free(written->profile);
    g_bytes_unref(written->bytes);
}

#define auto_written __attribute__((cleanup(written_clear))) struct written

static struct profile *read_bytes(const void *data, size_t size, GError **error)
{
    struct budget budget = budget_begin();
    return recording_read((struct bytes){data, size}, &budget, error);
}

/* Innermost first, up to the root or a cut. */
static char *describe_stack(const struct profile *profile, u32 id)
{
    GString *text = g_string_new(nullptr);
    for (; id; id = profile_stack(profile, id)->caller) {
        u32 location = profile_stack(profile, id)->location;
        if (profile_module_of(profile, location)->kind == MODULE_CUT)
            break;
        g_string_append_printf(text, "%s+%llx;",
                               profile_string(profile, profile_module_of(profile, location)->path),
                               profile_location(profile, location)->address);
    }
    return g_string_free(text, false);
}

static void assert_same_table(const struct intern *left, const struct intern *right)
{
    assert_int_equal(left->count, right->count);
    assert_memory_equal(left->keys, right->keys, left->count * left->key_size);
}

TEST(what_is_written_is_read)
{
    /* Enough for one flush to need several sections and chunks. */
    auto_written written = write_random(150000);
    const struct profile *original = written.profile;
    owned(profile) read = read_bytes(g_bytes_get_data(written.bytes, nullptr),
                                     g_bytes_get_size(written.bytes), nullptr);
    assert_int_equal(read->damaged_bytes, 0);
    assert_int_equal(read->facts.lost, FLUSHES);
    assert_int_equal(read->strings.count, original->strings.count);
    for (u32 id = 0; id < read->strings.count; id++)
        assert_string_equal(profile_string(read, id), profile_string(original, id));
    assert_same_table(&read->modules, &original->modules);
    assert_same_table(&read->locations, &original->locations);
    assert_same_table(&read->frames, &original->frames);
    assert_int_equal(read->stacks.count, original->stacks.count);
    assert_memory_equal(read->stacks.keys, original->stacks.keys,
                        read->stacks.count * sizeof(struct stack));
    assert_same_table(&read->threads, &original->threads);
    for (u32 id = 0; id < read->locations.count; id++)
        assert_int_equal(profile_frame_of(read, id), profile_frame_of(original, id));
    assert_int_equal(read->samples->len, original->samples->len);
    assert_memory_equal(read->samples->data, original->samples->data,
                        read->samples->len * sizeof(struct sample));
}

TEST(a_cut_file_gives_its_whole_chunks)
{
    auto_written written = write_random(20);
    for (size_t size = written.size_after[0], chunk = 0; size < g_bytes_get_size(written.bytes);
         size++) {
        chunk += size == written.size_after[chunk + 1];
        owned(profile) read = read_bytes(g_bytes_get_data(written.bytes, nullptr), size, nullptr);
        assert_int_equal(read->samples->len, written.samples_after[chunk]);
        assert_int_equal(read->damaged_bytes, size - written.size_after[chunk]);
    }
}

TEST(a_damaged_chunk_costs_only_what_rests_on_it)
{
    auto_written written = write_random(20);
    size_t size = g_bytes_get_size(written.bytes);
    guint skipped = written.samples_after[1] - written.samples_after[0];
    for (size_t at = written.size_after[0]; at < written.size_after[1]; at++) {
        g_autofree u8 *data = g_memdup2(g_bytes_get_data(written.bytes, nullptr), size);
        data[at] ^= 0xff;
        owned(profile) read = read_bytes(data, size, nullptr);
        assert_int_equal(read->damaged_bytes, written.size_after[1] - written.size_after[0]);
        assert_int_equal(read->samples->len, written.profile->samples->len - skipped);
        for (guint i = written.samples_after[0]; i < read->samples->len; i++) {
            g_autofree char *left = describe_stack(read, profile_sample(read, i)->stack);
            g_autofree char *whole = describe_stack(
                written.profile, profile_sample(written.profile, i + skipped)->stack);
            assert_true(g_str_has_prefix(whole, left));
        }
    }
}

TEST(other_files_are_refused)
{
    static const char newer[] = "\x89WICK\r\n\x1a\x63\0\0\0", text[] = "main;work 10\nmain 3\n";
    g_autoptr(GError) version = nullptr, kind = nullptr;
    assert_null(read_bytes(newer, sizeof newer - 1, &version));
    assert_non_null(strstr(version->message, "version 99"));
    assert_null(read_bytes(text, sizeof text - 1, &kind));
    assert_string_equal(kind->message, "not a wick recording");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_written_is_read),
        cmocka_unit_test(a_cut_file_gives_its_whole_chunks),
        cmocka_unit_test(a_damaged_chunk_costs_only_what_rests_on_it),
        cmocka_unit_test(other_files_are_refused),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
