/* The page is the viewer with the call tree as JSON. viewer/data.ts describes that. */
#include "views/page/page.h"

#include "views/graph.h"
#include "views/summary.h"
#include "views/text.h"

#include "assets.h"

/* The strings that the nodes use, numbered from 1 in order of first use. */
struct string_list {
    u32 *number_of;
    GArray *ids;
};

static u32 list_string(struct string_list *list, u32 id)
{
    if (!list->number_of[id])
        list->number_of[id] = g_array_append_val(list->ids, id)->len;
    return list->number_of[id] - 1;
}

static void put_number(FILE *out, u64 number)
{
    if (number >= 10)
        put_number(out, number / 10);
    putc('0' + (int)(number % 10), out);
}

static void put_tree(FILE *out, const struct calltree *tree)
{
    const struct profile *profile = tree->profile;
    g_autofree u32 *number_of = g_new0(u32, profile->strings.count);
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(u32));
    struct string_list strings = {number_of, ids};

    fputs("\"nodes\":", out);
    for (const struct node *node = tree->nodes; node < tree->nodes + tree->count; node++) {
        u32 file = node_is_marker(node) ? 0 : profile_module(profile, node->module)->path;
        u64 fields[] = {node->depth, node->total, node->kind, list_string(&strings, node->name), 0};
        fields[4] = list_string(&strings, file);
        for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
            putc(node == tree->nodes && !i ? '[' : ',', out);
            put_number(out, fields[i]);
        }
    }
    fputs("],\n\"strings\":", out);
    for (guint i = 0; i < ids->len; i++) {
        putc(i ? ',' : '[', out);
        put_json_string(out, profile_string(profile, g_array_index(ids, u32, i)));
    }
    putc(']', out);
}

static void put_data(FILE *out, const struct graph *graph)
{
    g_autofree char *headline = summary_headline(graph->tree->profile, graph->quality);
    fputs("{\"title\":", out);
    put_json_string(out, graph_title(graph));
    fputs(",\"headline\":", out);
    put_json_string(out, headline);
    fputs(",\"unit\":", out);
    put_json_string(out, graph->tree->unit);
    fputs(",\n\"kinds\":", out);
    for (enum node_kind kind = 0; kind < NODE_KINDS; kind++)
        fprintf(out, "%c{\"label\":\"%s\",\"hue\":%u,\"saturation\":%u}", kind ? ',' : '[',
                kind_styles[kind].label, kind_styles[kind].hue, kind_styles[kind].saturation);
    fputs("],\n", out);
    put_tree(out, graph->tree);
    putc('}', out);
}

void page_write(FILE *out, struct profile *profile, const struct quality *quality,
                const struct page_options *options)
{
    (void)options;
    owned(calltree) tree =
        calltree_new(profile, &(struct calltree_options){.thread_label = LABEL_NAME});
    const struct graph *graph = &(struct graph){tree, quality};
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
          "script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n<title>",
          out);
    put_clipped(out, graph_title(graph), 80, put_markup);
    fprintf(out, "</title>\n<style>%s</style>\n<body>\n", viewer_style);
    fputs("<script type=\"application/json\" id=\"profile\">", out);
    put_data(out, graph);
    fprintf(out, "</script>\n<script>%s</script>\n</body>\n</html>\n", viewer_script);
}
