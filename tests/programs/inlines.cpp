// Calls that are inlined three deep, with enough templates beside them to fill some DWARF.
#include <algorithm>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "program.h"

#define INLINE inline __attribute__((always_inline))

namespace app
{
INLINE void innermost(volatile long *counter)
{
    for (int i = 0; i < 50000; i++)
        *counter = *counter / 3 + i; // the hot line
}

template <typename Count> struct Worker {
    INLINE void work(Count *counter)
    {
        innermost(counter);
    }
};

KEEP void outermost()
{
    volatile long counter = 0;
    FOR_MS(200)
    Worker<volatile long>().work(&counter);
}

namespace
{
struct Hidden {
    static INLINE void work(volatile long *counter)
    {
        innermost(counter);
    }
};
} // namespace

KEEP void with_internal_linkage()
{
    volatile long counter = 0;
    FOR_MS(30)
    Hidden::work(&counter);
}

KEEP std::string sorted(std::vector<std::string> words)
{
    std::sort(words.begin(), words.end());
    std::map<std::string, int> counts;
    for (const std::string &word : words)
        counts[word]++;
    std::ostringstream text;
    for (const auto &entry : counts)
        text << entry.first << entry.second;
    return text.str();
}
} // namespace app

int main(int argc, char **argv)
{
    app::outermost();
    app::with_internal_linkage();
    return app::sorted({argv, argv + argc}).empty();
}
