#include "views/top/scene.h"

void scene_init(struct scene *scene)
{
    *scene = (struct scene){.functions = g_array_new(false, false, sizeof(struct function_weight)),
                            .zoom_path = g_array_new(false, false, sizeof(u32)),
                            .cursor_path = g_array_new(false, false, sizeof(u32))};
}

void scene_clear(struct scene *scene)
{
    g_clear_pointer(&scene->tree, calltree_free);
    g_clear_pointer(&scene->search, g_regex_unref);
    g_array_unref(scene->functions);
    g_array_unref(scene->zoom_path);
    g_array_unref(scene->cursor_path);
}

static const struct node *after(const struct scene *scene, const struct node *node)
{
    return scene->tree->nodes + node->end;
}

static void note_path(const struct scene *scene, const struct node *node, GArray *path)
{
    for (g_array_set_size(path, node->depth); node->depth; node = scene->tree->nodes + node->parent)
        g_array_index(path, u32, node->depth - 1) = node->name;
}

/* As far as the path still leads. */
static const struct node *follow_path(const struct scene *scene, const GArray *path)
{
    const struct node *node = scene->tree->nodes;
    for (const struct node *child = node + 1;
         node->depth < path->len && child < after(scene, node);) {
        bool is_next = child->name == g_array_index(path, u32, node->depth);
        node = is_next ? child : node;
        child = is_next ? child + 1 : after(scene, child);
    }
    return node;
}

bool scene_matches(const struct scene *scene, const struct node *node)
{
    return scene->search && node->depth &&
           g_regex_match(scene->search, calltree_name(scene->tree, node), 0, nullptr);
}

static int compare_totals(const void *left, const void *right)
{
    const struct function_weight *a = left, *b = right;
    return (a->total < b->total) - (a->total > b->total);
}

static const struct function_weight *function_at(const struct scene *scene, guint index)
{
    return &g_array_index(scene->functions, struct function_weight, index);
}

static void update(struct scene *scene)
{
    if (!scene->tree)
        return;
    scene->zoom = follow_path(scene, scene->zoom_path);
    scene->cursor = follow_path(scene, scene->cursor_path);
    g_autoptr(GArray) all = calltree_functions(scene->tree, scene->zoom);
    if (scene->sorts_by_total)
        g_array_sort(all, compare_totals);
    g_autoptr(GHashTable) matching = g_hash_table_new(nullptr, nullptr);
    g_array_set_size(scene->functions, scene->chosen = 0);
    for (guint i = 0; i < all->len; i++) {
        const struct function_weight *function = &g_array_index(all, struct function_weight, i);
        if (scene->search && !scene_matches(scene, function->node))
            continue;
        scene->chosen =
            function->node->name == scene->chosen_name ? scene->functions->len : scene->chosen;
        g_hash_table_add(matching, GUINT_TO_POINTER(function->node->name));
        g_array_append_vals(scene->functions, function, 1);
    }
    scene->matched = 0;
    for (const struct node *node = scene->zoom;
         scene->search && node < after(scene, scene->zoom);) {
        bool is_match = g_hash_table_contains(matching, GUINT_TO_POINTER(node->name));
        scene->matched += is_match ? node->total : 0;
        node = is_match ? after(scene, node) : node + 1;
    }
}

void scene_set_tree(struct scene *scene, struct calltree *tree)
{
    g_clear_pointer(&scene->tree, calltree_free);
    scene->tree = tree;
    update(scene);
}

/* While it is being typed, a pattern may be no regular expression. It is then plain text. */
void scene_search(struct scene *scene, const char *pattern)
{
    g_clear_pointer(&scene->search, g_regex_unref);
    g_autofree char *lower = g_ascii_strdown(pattern, -1),
                    *plain = g_regex_escape_string(pattern, -1);
    GRegexCompileFlags flags = g_str_equal(lower, pattern) ? G_REGEX_CASELESS : 0;
    if (*pattern && !(scene->search = g_regex_new(pattern, flags, 0, nullptr)))
        scene->search = g_regex_new(plain, flags, 0, nullptr);
    update(scene);
}

void scene_toggle_order(struct scene *scene)
{
    scene->sorts_by_total = !scene->sorts_by_total;
    update(scene);
}

bool scene_shows(const struct scene *scene, const struct node *node, unsigned width)
{
    return node->total && (double)node->total * width >= (double)scene->zoom->total;
}

static void put_cursor(struct scene *scene, const struct node *node)
{
    note_path(scene, scene->cursor = node, scene->cursor_path);
}

static const struct node *heaviest_child(const struct scene *scene, const struct node *node,
                                         unsigned width)
{
    const struct node *heaviest = node;
    for (const struct node *child = node + 1; child < after(scene, node);
         child = after(scene, child))
        if (scene_shows(scene, child, width) &&
            (heaviest == node || child->total > heaviest->total))
            heaviest = child;
    return heaviest;
}

void scene_move_down(struct scene *scene, int steps, unsigned width)
{
    if (scene->pane == PANE_LIST && scene->functions->len) {
        scene->chosen = (guint)CLAMP((int)scene->chosen + steps, 0, (int)scene->functions->len - 1);
        /* At the top, the choice stays with whichever function leads. */
        scene->chosen_name = scene->chosen ? function_at(scene, scene->chosen)->node->name : 0;
    }
    for (int i = 0; scene->pane == PANE_GRAPH && i < ABS(steps); i++) {
        if (steps > 0)
            put_cursor(scene, heaviest_child(scene, scene->cursor, width));
        else if (scene->cursor->depth > scene->zoom->depth)
            put_cursor(scene, scene->tree->nodes + scene->cursor->parent);
    }
}

void scene_move_sideways(struct scene *scene, int direction, unsigned width)
{
    for (const struct node *node = scene->cursor; scene->pane == PANE_GRAPH && node > scene->zoom &&
                                                  node + direction < after(scene, scene->zoom);) {
        node += direction;
        if (node->depth == scene->cursor->depth && scene_shows(scene, node, width)) {
            put_cursor(scene, node);
            return;
        }
    }
}

static void zoom_to(struct scene *scene, const struct node *node)
{
    note_path(scene, node, scene->zoom_path);
    put_cursor(scene, node);
    scene->chosen_name = 0;
    update(scene);
}

void scene_zoom_in(struct scene *scene)
{
    if (scene->pane == PANE_GRAPH) {
        zoom_to(scene, scene->cursor);
    } else if (scene->functions->len) {
        const struct node *heaviest = function_at(scene, scene->chosen)->node;
        for (const struct node *node = scene->zoom; node < after(scene, scene->zoom); node++)
            heaviest =
                node->name == heaviest->name && node->total > heaviest->total ? node : heaviest;
        zoom_to(scene, heaviest);
    }
}

void scene_zoom_out(struct scene *scene)
{
    zoom_to(scene, scene->tree->nodes);
}
