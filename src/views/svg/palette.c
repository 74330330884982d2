#include "views/svg/palette.h"

#include "views/kinds.h"

const char *const palette_names[] = {"kinds", "java",   "js",     "perl",   "hot",   "mem",
                                     "io",    "wakeup", "chain",  "red",    "green", "blue",
                                     "aqua",  "yellow", "purple", "orange", nullptr};

/* For each name after those that tell a runtime's own code from native code. */
static const struct {
    unsigned first_hue, hue_count, saturation;
} ranges[] = {
    {0, 52, 88},   {100, 70, 60}, {215, 40, 65}, {172, 24, 55}, {200, 40, 60}, {355, 14, 80},
    {108, 24, 55}, {218, 22, 75}, {174, 14, 58}, {50, 10, 78},  {282, 20, 55}, {28, 14, 88},
};

enum {
    BY_KIND = G_N_ELEMENTS(palette_names) - 1 - G_N_ELEMENTS(ranges)
};

bool palette_shows_kinds(int palette)
{
    return palette < BY_KIND;
}

/* Not every image viewer knows hsl(). */
u32 colour_from_hsl(unsigned hue, unsigned saturation, unsigned lightness)
{
    double light = lightness / 100.0, reach = saturation / 100.0 * MIN(light, 1 - light);
    u32 colour = 0;
    for (unsigned phase = 360; phase > 0; phase -= 120) {
        double sector = (phase + hue) % 360 / 30.0;
        colour =
            colour << 8 | (u32)(255 * (light - reach * CLAMP(MIN(sector - 3, 9 - sector), -1, 1)));
    }
    return colour;
}

u32 palette_fill(int palette, enum node_kind kind, const char *name)
{
    guint hash = name ? g_str_hash(name) * 0x9e3779b1U >> 8 : 6;
    unsigned lightness = 66 + hash % 13;
    if (palette_shows_kinds(palette) || kind == NODE_CUT)
        return colour_from_hsl(kind_styles[kind].hue, kind_styles[kind].saturation, lightness);
    palette -= BY_KIND;
    return colour_from_hsl(ranges[palette].first_hue + hash / 13 % ranges[palette].hue_count,
                           ranges[palette].saturation, lightness - 4);
}
