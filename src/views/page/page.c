/* The page is the viewer, a JSON object and columns of numbers. See viewer/model/data.ts. */
#include "views/page/page.h"

#include "views/kinds.h"
#include "views/page/columns.h"
#include "views/page/excerpts.h"
#include "views/summary.h"
#include "views/text.h"

static const char viewer_script[] = {
#embed "viewer/main.script" suffix(, 0)
};
static const char viewer_style[] = {
#embed "viewer/main.css" suffix(, 0)
};

#define PREFIX "wick:"

static void put_text(FILE *out, const char *key, const char *text)
{
    fprintf(out, "\"%s\":", key);
    put_json_string(out, text ? text : "");
    putc(',', out);
}

static void put_flag(FILE *out, const char *key, bool flag)
{
    fprintf(out, "\"%s\":%s,", key, flag ? "true" : "false");
}

static void put_options(FILE *out, const struct page_options *options)
{
    put_text(out, "title", options->title);
    put_text(out, "subtitle", options->subtitle);
    put_text(out, "countName", options->count_name);
    put_flag(out, "isChart", options->is_chart);
    put_flag(out, "isInverted", options->is_inverted);
    put_flag(out, "isReversed", options->is_reversed);
}

/* The page says of the stacks and the losses just what the terminal does. */
static void put_summary(FILE *out, const struct profile *profile, const struct quality *quality)
{
    g_autofree char *text = nullptr;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (stream) {
        summary_write(stream, profile, quality);
        fclose(stream);
    }
    g_auto(GStrv) lines = g_strsplit(text ? g_strchomp(text) : "", "\n", 0);
    fputs("\n\"summary\":[", out);
    for (char **line = lines; *line; line++) {
        fputs(line > lines ? "," : "", out);
        put_json_string(out,
                        g_strchug(*line + (g_str_has_prefix(*line, PREFIX) ? strlen(PREFIX) : 0)));
    }
    fputs("],", out);
}

static void put_facts(FILE *out, const struct profile *profile)
{
    const struct facts *facts = &profile->facts;
    /* An aggregate's axis is of weights, and the viewer works out its length. */
    u64 duration = profile->is_aggregate ? 0 : facts->duration;
    struct span range = profile->range.end ? profile->range : (struct span){0, duration};
    put_flag(out, "isAggregate", profile->is_aggregate);
    fprintf(out, "\"weightScale\":%llu,\"frequency\":%llu,\"damagedBytes\":%llu,",
            profile->weight_scale, facts->frequency, profile->damaged_bytes);
    fprintf(out, "\"range\":[%llu,%llu],\n\"events\":[", range.start, range.end);
    for (u32 id = 0; id < profile->events.count; id++) {
        fputs(id ? ",{" : "{", out);
        put_text(out, "name", profile_string(profile, profile_event(profile, id)->name));
        fputs("\"unit\":", out);
        put_json_string(out, profile_string(profile, profile_event(profile, id)->unit));
        putc('}', out);
    }
    fputs("],", out);
}

static void put_kinds(FILE *out)
{
    fputs("\n\"kinds\":", out);
    for (enum node_kind kind = 0; kind < NODE_KINDS; kind++)
        fprintf(out, "%c{\"label\":\"%s\",\"hue\":%u,\"saturation\":%u}", kind ? ',' : '[',
                kind_styles[kind].label, kind_styles[kind].hue, kind_styles[kind].saturation);
    fputs("],", out);
}

static void put_strings(FILE *out, const struct page_tables *tables)
{
    fputs("\n\"strings\":", out);
    for (u32 id = 0; id < tables->strings.count; id++) {
        putc(id ? ',' : '[', out);
        put_json_string(out, page_string(tables, id));
    }
    putc(']', out);
}

void page_write(FILE *out, struct profile *profile, const struct quality *quality,
                const struct page_options *options)
{
    owned(page_tables) tables = page_tables_new(profile);
    put_html_head(out, options->title, viewer_style);
    fputs("<noscript>This page needs JavaScript. <code>wick flame -o flame.svg</code> draws an "
          "image that does not.</noscript>\n<script type=\"application/json\" id=\"facts\">{",
          out);
    put_options(out, options);
    put_summary(out, profile, quality);
    put_facts(out, profile);
    put_kinds(out);
    put_strings(out, tables);
    if (options->with_source) {
        fputs(",\n\"excerpts\":", out);
        excerpts_write(out, tables);
    }
    fputs("}</script>\n<script type=\"text/plain\" id=\"columns\">", out);
    columns_write(out, tables);
    fprintf(out, "</script>\n<script>%s</script>\n</body>\n</html>\n", viewer_script);
}
