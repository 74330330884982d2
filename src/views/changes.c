#include "views/changes.h"

#include "views/text.h"

enum {
    NUMBER_WIDTH = 11,
    VERDICT_WIDTH = 10,
    WIDE = 100,      /* columns, from which both values are shown */
    NOISE_SHOWN = 5, /* on a terminal */
};

static struct short_text format_side(const struct difference *difference, double weight)
{
    if (difference->is_absolute)
        return format_weight(difference->after, (u64)weight);
    return format_share((u64)(weight * 1e9 / (double)difference->after->nodes->total), 1000000000);
}

static struct short_text format_change(const struct difference *difference,
                                       struct change_of_weight change)
{
    struct short_text text;
    if (difference->is_absolute)
        g_snprintf(text.text, sizeof text.text, "%c%s", change.after < change.before ? '-' : '+',
                   format_side(difference, ABS(change.after - change.before)).text);
    else
        g_snprintf(text.text, sizeof text.text, "%+.2f%%", difference_percent(difference, change));
    return text;
}

char *changes_headline(const struct difference *difference)
{
    const struct calltree *before = difference->before, *after = difference->after;
    g_autofree char *first = describe_weight(before, before->nodes->total),
                    *second = describe_weight(after, after->nodes->total);
    return g_strdup_printf("%s before, %s after; %s", first, second,
                           difference->is_absolute ? "absolute" : "as shares of each");
}

char *changes_describe(const struct difference *difference, struct change_of_weight change)
{
    return g_strdup_printf("%s to %s, %s%s", format_side(difference, change.before).text,
                           format_side(difference, change.after).text,
                           format_change(difference, change).text,
                           difference_is_noise(difference, change) ? ", within noise" : "");
}

static bool is_noise(const struct difference *difference, const struct changed_node *function)
{
    return difference_is_noise(difference, function->self) &&
           difference_is_noise(difference, function->total);
}

static void put_change(FILE *out, const struct difference *difference,
                       struct change_of_weight change, const struct report_options *options)
{
    enum ink ink = change.after > change.before ? INK_HOT : INK_COOL;
    put_inked(out, options->has_colour, difference_is_noise(difference, change) ? INK_FAINT : ink,
              "%10s ", format_change(difference, change).text);
}

static const char *verdict_on(const struct difference *difference,
                              const struct changed_node *function)
{
    if (is_noise(difference, function))
        return "noise";
    if (function->total.before == 0 || function->total.after == 0)
        return function->total.after == 0 ? "vanished" : "new";
    struct change_of_weight change =
        difference_is_noise(difference, function->self) ? function->total : function->self;
    return change.after > change.before ? "grew" : "shrank";
}

static void put_row(FILE *out, const struct difference *difference,
                    const struct changed_node *function, const struct report_options *options)
{
    put_change(out, difference, function->self, options);
    if (options->width >= WIDE)
        fprintf(out, "%10s %10s ", format_side(difference, function->self.before).text,
                format_side(difference, function->self.after).text);
    put_change(out, difference, function->total, options);
    fprintf(out, " %-8s ", verdict_on(difference, function));
    report_put_name(out, changed_name(function),
                    (options->width >= WIDE ? 4 : 2) * NUMBER_WIDTH + VERDICT_WIDTH, options);
}

static bool is_large(const struct difference *difference, const struct changed_node *function,
                     const struct report_options *options)
{
    double change = MAX(ABS(difference_percent(difference, function->self)),
                        ABS(difference_percent(difference, function->total)));
    return change >= options->min_percent && change > 1e-6;
}

void changes_write(FILE *out, const struct difference *difference,
                   const struct report_options *options)
{
    g_autofree char *headline = changes_headline(difference);
    report_put_line(out, headline, options);
    putc('\n', out);
    put_inked(out, options->has_colour, INK_HEADING, "%10s %s%10s  %-8s %s\n", "self",
              options->width >= WIDE ? "    before      after " : "", "total", "change",
              "function");

    g_autoptr(GArray) functions = difference_functions(difference);
    g_autoptr(GPtrArray) noise = g_ptr_array_new();
    guint changed = 0;
    for (guint i = 0; i < functions->len; i++) {
        struct changed_node *function = &g_array_index(functions, struct changed_node, i);
        bool is_real = !is_noise(difference, function);
        changed += is_real;
        if (!is_large(difference, function, options))
            continue;
        if (is_real)
            put_row(out, difference, function, options);
        else
            g_ptr_array_add(noise, function);
    }
    if (!changed)
        report_put_line(out, "No function has changed by more than sampling noise.", options);
    if (noise->len)
        report_put_line(out, "\nWithin sampling noise:", options);
    for (guint i = 0; i < noise->len && (i < NOISE_SHOWN || options->width == SIZE_MAX); i++)
        put_row(out, difference, noise->pdata[i], options);
}
