/* The foreign functions of Lazy.hs. */
void spin_in_c(int count)
{
    for (volatile int i = 0; i < count; i++)
        continue;
}

void call_back(void (*function)(void))
{
    function();
    __asm__ volatile("");
}
