/*
 * Opening paths that a target chose, while running as root. A path that leads to a device or a FIFO
 * is never opened, since that alone can block or have effects.
 */
#pragma once

/*
 * Opens a regular file for reading, or returns -1. Unless `root` is AT_FDCWD, it is a directory
 * that neither the path nor a symbolic link on it can lead out of.
 */
int path_open_regular(int root, const char *path);

/* The same for a directory, which can then serve as a root. */
int path_open_directory(int root, const char *path);
