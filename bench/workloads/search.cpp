// Runs the code of templates.cpp for two seconds of CPU time.
#include <ctime>
#include <string>

size_t search(const std::string &pattern, const std::string &text);

int main()
{
    const std::string text(300, 'a');
    size_t found = 0;
    while (std::clock() < 2 * CLOCKS_PER_SEC)
        found += search("(a|b)*a{3}[a-z]+", text);
    return found == 0;
}
