// For the C hosts of this folder, and the soak test.

#ifndef CHECK_H
#define CHECK_H

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), exit(1)))
#define OK(call)        \
    ((call) == KAKAN_OK \
         ? (void)0      \
         : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, kakan_error_message()), exit(1)))

static inline long count_entries(const char* folder) {
    long count = -2;
    DIR* listing = opendir(folder);
    CHECK(listing);
    while (readdir(listing)) count++;
    closedir(listing);
    return count;
}

#endif
