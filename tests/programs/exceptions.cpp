// Spends its time throwing through frames that have destructors to run.
#include <stdexcept>

#include "program.h"

namespace app
{
struct Guard {
    ~Guard()
    {
        NO_TAIL_CALL();
    }
};

KEEP void thrower(int number)
{
    if (number)
        throw number;
}

template <typename Number> KEEP void passer(Number number)
{
    Guard guard;
    thrower(number);
}

KEEP void catcher()
{
    try {
        passer(1);
    } catch (int) {
        NO_TAIL_CALL();
    }
}
} // namespace app

int main()
{
    FOR_MS(1000)
    for (int i = 0; i < 100; i++)
        app::catcher();
}
