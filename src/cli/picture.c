#include "cli/picture.h"

#include <signal.h>

#include "base/inert.h"
#include "engines/account.h"
#include "views/svg/palette.h"

enum {
    WIDTH_MIN = 100,
    WIDTH_MAX = 1000000,
    HEIGHT_MIN = 4,
    HEIGHT_MAX = 1000,
};

void picture_init(struct picture *picture, const char *about_output)
{
    *picture = (struct picture){
        .width = 1200,
        .height = 16,
        .options = {
            {"output", 'o', 0, G_OPTION_ARG_FILENAME, &picture->path, about_output, "OUT"},
            {"open", 0, 0, G_OPTION_ARG_NONE, &picture->opens, "Show the file when it is written",
             nullptr},
            {"title", 0, 0, G_OPTION_ARG_FILENAME, &picture->title, "The graph's title", "TEXT"},
            {"subtitle", 0, 0, G_OPTION_ARG_FILENAME, &picture->subtitle, "A line below it",
             "TEXT"},
            {"countname", 0, 0, G_OPTION_ARG_FILENAME, &picture->count_name,
             "What the counts are of (samples)", "TEXT"},
            {"reverse", 0, 0, G_OPTION_ARG_NONE, &picture->is_reversed,
             "Merge stacks from their innermost frames", nullptr},
            {"inverted", 0, 0, G_OPTION_ARG_NONE, &picture->is_inverted, "Put the roots at the top",
             nullptr},
            {"width", 0, 0, G_OPTION_ARG_INT, &picture->width, "The width of an SVG (1200)",
             "PIXELS"},
            {"height", 0, 0, G_OPTION_ARG_INT, &picture->height, "The height of its frames (16)",
             "PIXELS"},
            {"minwidth", 0, 0, G_OPTION_ARG_FILENAME, &picture->min_width,
             "Leave narrower frames out of it (0.1), or a share with %", "PIXELS"},
            {"colors", 0, 0, G_OPTION_ARG_FILENAME, &picture->colours,
             "Its palette: kinds, hot, mem, io, java, blue and more", "NAME"},
            {"hash", 0, 0, G_OPTION_ARG_NONE, &picture->hashes,
             "Let names decide the colours, as they always do", nullptr},
        }};
}

void picture_clear(struct picture *picture)
{
    char *texts[] = {picture->path,       picture->title,     picture->subtitle,
                     picture->count_name, picture->min_width, picture->colours};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
}

static bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && g_ascii_strcasecmp(dot, extension) == 0;
}

bool picture_is_page(const struct picture *picture)
{
    return has_extension(picture->path, ".html");
}

/* A name without an extension, such as "-", gets an SVG, as it would from flamegraph.pl. */
static bool check_path(const struct picture *picture, GError **error)
{
    g_autofree char *name = picture->path ? g_path_get_basename(picture->path) : nullptr;
    if (picture->opens && (!name || g_str_equal(name, "-")))
        return fail(error, "--open needs -o with a file");
    return !name || !strchr(name, '.') || picture_is_page(picture) || has_extension(name, ".svg") ||
           fail(error, "-o %s: a graph's name ends in .html or .svg", picture->path);
}

static const char *take_inert(char **text)
{
    g_autofree char *given = *text;
    return *text = given ? make_inert(given) : nullptr;
}

bool picture_finish(struct picture *picture, GError **error)
{
    if (picture->width < WIDTH_MIN || picture->width > WIDTH_MAX)
        return fail(error, "--width must be from %d to %d", WIDTH_MIN, WIDTH_MAX);
    if (picture->height < HEIGHT_MIN || picture->height > HEIGHT_MAX)
        return fail(error, "--height must be from %d to %d", HEIGHT_MIN, HEIGHT_MAX);
    char *unit = "";
    double least = picture->min_width ? g_ascii_strtod(picture->min_width, &unit) : 0.1;
    if (!(least >= 0) || unit == picture->min_width || (*unit && !g_str_equal(unit, "%")))
        return fail(error, "--minwidth takes pixels, as in 0.5, or a share, as in 1%%");

    picture->drawing =
        (struct drawing_options){take_inert(&picture->title),
                                 take_inert(&picture->subtitle),
                                 take_inert(&picture->count_name),
                                 (unsigned)picture->width,
                                 (unsigned)picture->height,
                                 least / (*unit ? 100 : picture->width - 2 * DRAWING_MARGIN),
                                 .is_inverted = picture->is_inverted};
    return cli_choose("--colors", picture->colours, palette_names, &picture->drawing.palette,
                      error) &&
           check_path(picture, error);
}

/* A browser is no program to run as root, nor with the signals that a recording has blocked. */
static void leave_wick(void *account)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    setsid();
    if (account && !account_become(account))
        _exit(EXIT_FAILURE);
}

void picture_show(const struct picture *picture)
{
    if (!picture->opens)
        return;
    g_autoptr(GError) error = nullptr;
    const char *user = geteuid() == 0 ? g_getenv("SUDO_UID") : nullptr;
    owned(account) account = user ? account_find(user, &error) : nullptr;
    g_autofree char *path = g_canonicalize_filename(picture->path, nullptr);
    if (error || !g_spawn_async(nullptr, (char *[]){"xdg-open", path, nullptr}, nullptr,
                                G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL |
                                    G_SPAWN_STDERR_TO_DEV_NULL,
                                leave_wick, account, nullptr, &error))
        cli_say("cannot show %s: %s", picture->path, error->message);
}
