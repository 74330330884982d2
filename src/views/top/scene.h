/* What `top` shows, and where in it the user is. That place lasts from one tree to the next. */
#pragma once

#include "profile/calltree.h"

enum pane {
    PANE_LIST,
    PANE_GRAPH,
};

struct scene {
    struct calltree *tree; /* nullptr at first */
    const struct node *zoom, *cursor;
    GArray *functions; /* of struct function_weight: those within the zoom that match */
    guint chosen;      /* among them */
    u64 matched;       /* the weight within the zoom of the stacks that have a match */

    enum pane pane;
    bool sorts_by_total;
    GRegex *search;

    /* private: the place, by names */
    GArray *zoom_path, *cursor_path;
    u32 chosen_name;
};

void scene_init(struct scene *scene);
void scene_clear(struct scene *scene);

/* Takes over a newer tree of the same profile. */
void scene_set_tree(struct scene *scene, struct calltree *tree);

/* An empty pattern ends the search. */
void scene_search(struct scene *scene, const char *pattern);
bool scene_matches(const struct scene *scene, const struct node *node);

void scene_toggle_order(struct scene *scene);

/* The rest need a tree. `width` is the graph's: the cursor passes over what is too small for it. */
void scene_move_down(struct scene *scene, int steps, unsigned width);
void scene_move_sideways(struct scene *scene, int direction, unsigned width);
/* To the node under the cursor, or to the heaviest call of the chosen function. */
void scene_zoom_in(struct scene *scene);
void scene_zoom_out(struct scene *scene);

/* Whether the node is a column wide. */
bool scene_shows(const struct scene *scene, const struct node *node, unsigned width);
