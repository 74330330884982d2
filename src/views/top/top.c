#include "views/top/top.h"

#include <curses.h>

#include "base/clock.h"
#include "base/inert.h"
#include "views/summary.h"
#include "views/text.h"
#include "views/top/paint.h"

constexpr u64 REFRESH = SECOND;
constexpr u64 FIRST_REFRESH = 200 * MILLISECOND;
#define KEYS "q quit  / search  Enter zoom  Esc back  Tab pane  t sort  p pause  s save"

enum {
    ESCAPE = 27,
    DELETE = 127,
};

struct top {
    struct screen *screen;
    const struct filter *filter;
    u64 window;
    struct profile *profile;
    GArray *samples; /* in the window */

    struct scene scene;
    u64 next_refresh;
    char *headline, *message;
    GString *pattern;
    bool is_typing, is_paused, is_sampling;
};

struct top *top_new(struct screen *screen, const struct filter *filter, u64 window)
{
    struct top *top = g_new(struct top, 1);
    *top = (struct top){screen, filter, window,
                        .samples = g_array_new(false, false, sizeof(struct sample)),
                        .pattern = g_string_new(nullptr)};
    scene_init(&top->scene);
    return top;
}

void top_free(struct top *top)
{
    scene_clear(&top->scene);
    g_array_unref(top->samples);
    g_string_free(top->pattern, true);
    g_free(top->headline);
    g_free(top->message);
    g_free(top);
}

static char *describe_search(const struct top *top)
{
    const struct scene *scene = &top->scene;
    g_autofree char *pattern = make_inert(top->pattern->str);
    if (!scene->search || !scene->tree)
        return g_strdup(top->is_typing ? "/" : KEYS);
    return g_strdup_printf("/%s%s  matches %s of %s", pattern, top->is_typing ? "_" : "",
                           format_share(scene->matched, scene->zoom->total).text,
                           scene->zoom->depth ? "the zoom" : "all that is shown");
}

static void redraw(struct top *top)
{
    if (!top->profile || !screen_show(top->screen, true))
        return;
    g_autofree char *footer = top->message ? make_inert(top->message) : describe_search(top);
    const char *state = top->is_paused ? " paused " : top->is_sampling ? "" : " not sampling ";
    paint(&top->scene,
          &(struct captions){
              profile_string(top->profile, top->profile->facts.command),
              top->headline ? top->headline : "", state, footer,
              filter_is_set(top->filter)
                  ? "No sample passes the filters."
                  : "No samples: the target is hardly running (-e wall shows waiting too)."});
}

static void forget_old_samples(struct top *top)
{
    u64 now = top->profile->facts.duration;
    if (top->window && now > top->window)
        filter_samples(&(struct filter){.time = {now - top->window, G_MAXUINT64}}, top->profile,
                       top->samples);
}

static void grow_tree(struct top *top)
{
    g_autoptr(GArray) samples = g_array_copy(top->samples);
    filter_samples(top->filter, top->profile, samples);
    scene_set_tree(&top->scene,
                   calltree_new(top->profile, &(struct calltree_options){.thread_label = LABEL_NAME,
                                                                         .samples = samples}));
}

void top_update(struct top *top, struct profile *profile, const struct quality *quality,
                guint first, bool is_sampling)
{
    top->profile = profile;
    if (first < profile->samples->len)
        g_array_append_vals(top->samples, profile_sample(profile, first),
                            profile->samples->len - first);
    bool is_due = clock_now() >= top->next_refresh,
         has_changed = (screen_show(top->screen, true) && screen_fit(top->screen)) ||
                       is_sampling != top->is_sampling;
    top->is_sampling = is_sampling;
    if (is_due) {
        top->next_refresh =
            clock_now() + (profile->facts.duration < REFRESH ? FIRST_REFRESH : REFRESH);
        forget_old_samples(top);
    }
    if (is_due && !top->is_paused) {
        g_autofree char *headline = summary_headline(profile, quality);
        bool is_part = top->window && profile->facts.duration > top->window;
        g_free(top->headline);
        top->headline = g_strconcat(
            headline, filter_is_set(top->filter) ? ", before the filters" : "",
            is_part ? "; showing the last " : nullptr, format_time(top->window).text, nullptr);
        grow_tree(top);
    }
    if (is_due || has_changed)
        redraw(top);
}

static void type(struct top *top, int key)
{
    GString *pattern = top->pattern;
    if (key == '\n' || key == ESCAPE) {
        top->is_typing = false;
        g_string_truncate(pattern, key == ESCAPE ? 0 : pattern->len);
    } else if ((key == KEY_BACKSPACE || key == DELETE || key == '\b') && pattern->len) {
        const char *last = g_utf8_find_prev_char(pattern->str, pattern->str + pattern->len);
        g_string_truncate(pattern, last ? (size_t)(last - pattern->str) : 0);
    } else if (key >= ' ' && key <= UCHAR_MAX && key != DELETE) {
        g_string_append_c(pattern, (char)key);
    }
    if (g_utf8_validate(pattern->str, -1, nullptr))
        scene_search(&top->scene, pattern->str);
}

static void navigate(struct top *top, int key)
{
    struct scene *scene = &top->scene;
    if (key == KEY_UP || key == 'k' || key == KEY_DOWN || key == 'j')
        scene_move_down(scene, key == KEY_UP || key == 'k' ? -1 : 1, paint_width());
    else if (key == KEY_PPAGE || key == KEY_NPAGE)
        scene_move_down(scene, (key == KEY_PPAGE ? -1 : 1) * paint_page_height() / 2,
                        paint_width());
    else if (key == KEY_LEFT || key == 'h' || key == KEY_RIGHT || key == 'l')
        scene_move_sideways(scene, key == KEY_LEFT || key == 'h' ? -1 : 1, paint_width());
    else if (key == '\n' || key == 'z')
        scene_zoom_in(scene);
    else if (key == ESCAPE && top->pattern->len)
        type(top, ESCAPE);
    else if (key == ESCAPE || key == KEY_BACKSPACE || key == DELETE)
        scene_zoom_out(scene);
}

static enum wish press(struct top *top, int key)
{
    switch (key) {
    case 'q':
        return WISH_QUIT;
    case 's':
        return WISH_SAVE;
    case 'p':
    case ' ':
        top->is_paused = !top->is_paused;
        top->next_refresh = 0;
        break;
    case '/':
        type(top, ESCAPE);
        top->is_typing = true;
        break;
    case '\t':
        top->scene.pane = top->scene.pane == PANE_LIST ? PANE_GRAPH : PANE_LIST;
        break;
    case 't':
        scene_toggle_order(&top->scene);
        break;
    default:
        if (top->scene.tree)
            navigate(top, key);
    }
    return WISH_NOTHING;
}

enum wish top_listen(struct top *top)
{
    if (!screen_show(top->screen, true))
        return WISH_NOTHING;
    enum wish wish = WISH_NOTHING;
    bool has_key = false;
    for (int key; !wish && (key = getch()) != ERR; has_key = true) {
        g_clear_pointer(&top->message, g_free);
        if (top->is_typing)
            type(top, key);
        else
            wish = press(top, key);
    }
    if (has_key)
        redraw(top);
    return wish;
}

void top_say(struct top *top, const char *message)
{
    g_free(top->message);
    top->message = g_strdup(message);
    redraw(top);
}

const struct calltree *top_last_tree(struct top *top)
{
    if (top->profile)
        grow_tree(top);
    return top->scene.tree;
}

void top_list_stacks(struct top *top, GPtrArray *ids)
{
    for (guint i = 0; i < top->samples->len; i++)
        g_ptr_array_add(ids, &g_array_index(top->samples, struct sample, i).stack);
}
