// Exceptions, and the names of C++, for the tests of `wick trace`.
#include <stdexcept>

#include "program.h"

namespace shop
{

struct Guard {
    KEEP ~Guard()
    {
        NO_TAIL_CALL();
    }
};

KEEP int price(int item)
{
    if (item < 0)
        throw std::invalid_argument("no such item");
    return item * 2;
}

KEEP int price(const char *name)
{
    return name[0];
}

template <typename Number> KEEP Number order(Number item)
{
    Guard guard;
    return price(item) + 1;
}

KEEP int visit(int item)
{
    try {
        return order(item) + 1;
    } catch (const std::invalid_argument &) {
        return -1;
    }
}

} // namespace shop

int main()
{
    int failed = shop::visit(-1), paid = shop::visit(1);
    printf("%d %d %d\n", failed, paid, shop::price("a"));
}
