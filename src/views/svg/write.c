/* The markup of a drawing. viewer/svg/main.ts reads it back, to zoom and to search. */
#include "base/clock.h"
#include "views/svg/drawing.h"
#include "views/text.h"

static const char svg_script[] = {
#embed "viewer/svg/svg.script" suffix(, 0)
};

/* In pixels. */
enum {
    LINE = 18,
    FOOTER = 30,
    PADDING = 3,
    EXPLANATION = 60,
};

struct layout {
    unsigned top, height; /* of the first row, and of all */
    double scale;         /* from weight to pixels */
    double font, character;
};

static struct layout lay_out(const struct drawing *drawing)
{
    const struct drawing_options *options = drawing->options;
    unsigned lines = 2 + !!options->subtitle + !!drawing->legend->len + drawing->has_axis;
    struct layout layout = {.top = 14 + lines * LINE, .font = MIN(12, options->row_height - 3.0)};
    layout.height = layout.top + FOOTER +
                    (drawing->boxes->len ? drawing->row_count * options->row_height : EXPLANATION);
    layout.scale = (options->width - 2.0 * DRAWING_MARGIN) / (double)MAX(drawing->length, 1);
    layout.character = layout.font * 0.602;
    return layout;
}

static void put_line(FILE *out, const char *attributes, unsigned y, const char *text, size_t width)
{
    fprintf(out, "<text %s x=\"%d\" y=\"%u\">", attributes, DRAWING_MARGIN, y);
    put_clipped(out, text, width, put_markup);
    fputs("</text>\n", out);
}

static void put_legend(FILE *out, const struct drawing *drawing, unsigned y)
{
    size_t x = DRAWING_MARGIN;
    for (guint i = 0; i < drawing->legend->len; i++) {
        const struct legend_entry *entry = &g_array_index(drawing->legend, struct legend_entry, i);
        fprintf(out,
                "<path d=\"M%zu %uh10v10h-10z\" fill=\"#%06x\"/><text x=\"%zu\" y=\"%u\" "
                "fill=\"#555\">%s</text>\n",
                x, y - 9, entry->fill, x + 14, y, entry->label);
        x += 32 + 7 * strlen(entry->label);
    }
}

static void put_axis(FILE *out, const struct drawing *drawing, const struct layout *layout)
{
    enum {
        SPACING = 90
    };
    u64 step = 1;
    for (unsigned i = 0; (double)step * layout->scale < SPACING; i++)
        step = i % 3 == 1 ? step / 2 * 5 : step * 2;
    fputs("<g id=\"axis\" fill=\"#555\" font-size=\"10\">\n", out);
    u64 start = drawing->axis_start;
    for (u64 time = (start + step - 1) / step * step;
         (double)(time - start) * layout->scale < drawing->options->width - SPACING / 2.0;
         time += step) {
        double x = DRAWING_MARGIN + (double)(time - start) * layout->scale;
        fprintf(
            out,
            "<path d=\"M%.1f %uV%u\" stroke=\"#ddd\"/><text x=\"%.1f\" y=\"%u\">%.9g s</text>\n", x,
            layout->top - LINE + 4, layout->height - FOOTER, x + PADDING, layout->top - 5,
            (double)time / SECOND);
    }
    fputs("</g>\n", out);
}

static void put_header(FILE *out, const struct drawing *drawing, const struct layout *layout)
{
    const struct drawing_options *options = drawing->options;
    size_t room = options->width - 2 * DRAWING_MARGIN;
    fprintf(out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%u\" height=\"%u\" viewBox=\"0 0 %u "
            "%u\" "
            "font-family=\"ui-monospace,'DejaVu Sans Mono',monospace\" font-size=\"11.5\">\n"
            "<path d=\"M0 0H%uV%uH0z\" fill=\"#fff\"/>\n",
            options->width, layout->height, options->width, layout->height, options->width,
            layout->height);
    unsigned y = 22;
    put_line(out, "id=\"title\" font-size=\"14\" font-weight=\"bold\"", y, options->title,
             room * 2 / 17);
    if (options->subtitle)
        put_line(out, "id=\"subtitle\"", y += LINE, options->subtitle, room / 7);
    put_line(out, "id=\"headline\" fill=\"#555\"", y += LINE, drawing->headline, room / 7);
    put_legend(out, drawing, y + LINE);
    if (!drawing->boxes->len)
        put_line(out, "id=\"explanation\"", layout->top + EXPLANATION / 2, drawing->explanation,
                 SIZE_MAX);
    else if (drawing->has_axis)
        put_axis(out, drawing, layout);
}

/* There are tens of thousands of boxes, for which printf() takes longer than all else. */
static void put_attribute(FILE *out, const char *opening, u64 number)
{
    fputs_unlocked(opening, out);
    put_decimal(out, number);
}

static void put_pixels(FILE *out, const char *opening, double pixels)
{
    u64 hundredths = (u64)(pixels * 100);
    put_attribute(out, opening, hundredths / 100);
    put_attribute(out, hundredths % 100 < 10 ? ".0" : ".", hundredths % 100);
}

static void put_tooltip(FILE *out, const struct drawing *drawing, const struct box *box)
{
    fputs_unlocked("<title>", out);
    put_markup(out, box->name, strlen(box->name));
    fputs_unlocked(" (", out);
    if (box->details) {
        put_markup(out, box->details, strlen(box->details));
    } else {
        put_weight(out, drawing->tree, box->length, drawing->options->count_name, put_markup);
        fputs_unlocked(", ", out);
        fputs_unlocked(format_share(box->length, drawing->total).text, out);
    }
    fputs_unlocked(")</title>", out);
}

static void put_box(FILE *out, const struct drawing *drawing, const struct layout *layout,
                    const struct box *box)
{
    unsigned height = drawing->options->row_height, y = layout->top + box->row * height;
    double x = DRAWING_MARGIN + (double)box->start * layout->scale,
           width = (double)box->length * layout->scale;
    put_attribute(out, "<g data-x=\"", box->start);
    put_attribute(out, " ", box->length);
    fputs_unlocked("\">", out);
    put_tooltip(out, drawing, box);
    put_pixels(out, "<rect x=\"", x);
    put_attribute(out, "\" y=\"", y);
    put_pixels(out, "\" width=\"", width - (width > 2 ? 0.5 : 0));
    put_attribute(out, "\" height=\"", height - 1);
    fputs_unlocked("\" fill=\"#", out);
    for (int shift = 20; shift >= 0; shift -= 4)
        putc_unlocked("0123456789abcdef"[box->fill >> shift & 15], out);
    fputs_unlocked("\"/>", out);
    if (width > 2 * PADDING + 3 * layout->character) {
        put_pixels(out, "<text x=\"", x + PADDING);
        put_pixels(out, "\" y=\"", y + (height + layout->font * 0.7) / 2 - 0.5);
        fputs_unlocked("\">", out);
        put_function(out, box->name, (size_t)((width - 2 * PADDING) / layout->character),
                     put_markup);
        fputs_unlocked("</text>", out);
    }
    fputs_unlocked("</g>\n", out);
}

static void put_svg(FILE *out, const struct drawing *drawing)
{
    struct layout layout = lay_out(drawing);
    put_header(out, drawing, &layout);
    fprintf(out,
            "<g id=\"frames\" font-size=\"%g\" data-length=\"%llu\" data-total=\"%llu\" "
            "data-whole=\"%s\">\n",
            layout.font, drawing->length, drawing->total, drawing->whole ? drawing->whole : "");
    for (guint track = 0, i = 0; track < drawing->track_ends->len; track++) {
        fputs("<g class=\"track\">\n", out);
        for (; i < g_array_index(drawing->track_ends, guint, track); i++)
            put_box(out, drawing, &layout, &g_array_index(drawing->boxes, struct box, i));
        fputs("</g>\n", out);
    }
    fprintf(out, "</g>\n<script><![CDATA[%s]]></script>\n</svg>\n", svg_script);
}

void drawing_write(FILE *out, const struct drawing *drawing)
{
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n", out);
    put_svg(out, drawing);
}

void drawing_write_html(FILE *out, const struct drawing *drawing)
{
    put_html_head(out, drawing->options->title, "body{margin:0}svg{width:100%;height:auto}");
    put_svg(out, drawing);
    fputs("</body>\n</html>\n", out);
}
