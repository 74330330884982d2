/*
 * Usage: jit map|late-map|rewritten-map|replaced-map|forked-map|dump|late-dump|none
 *
 * Runs two functions in turn at one address, for 100 and 300 ms, and announces them as a JIT
 * compiler would. A late file is written only at the end. Each function has a caller of its own.
 */
#include <stdint.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "program.h"

/* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
                                     0xcf, 0x75, 0xfb, 0x5d, 0xc3};

static void *memory;
static FILE *file;
static const char *mode;
static char path[64];

static void put(uint64_t number, size_t size)
{
    fwrite(&number, size, 1, file);
}

static void put_record_header(int type, size_t size)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    put(type, 4);
    put(16 + size, 4);
    put(now.tv_sec * 1000000000 + now.tv_nsec, 8);
}

static void put_dump_entry(const char *name)
{
    put_record_header(2, 32 + sizeof "script.js");
    put((uintptr_t)memory, 8);
    put(1, 8);
    put((uintptr_t)memory, 8);
    put(42, 8);
    fwrite("script.js", sizeof "script.js", 1, file);

    put_record_header(0, 40 + strlen(name) + 1 + sizeof code);
    put(getpid(), 4);
    put(getpid(), 4);
    put((uintptr_t)memory, 8);
    put((uintptr_t)memory, 8);
    put(sizeof code, 8);
    put(0, 8);
    fwrite(name, strlen(name) + 1, 1, file);
    fwrite(code, sizeof code, 1, file);
}

static inline __attribute__((always_inline)) void run(const char *name, long ms)
{
    if (strstr(mode, "replaced"))
        unlink(path);
    if ((strstr(mode, "replaced") || strstr(mode, "rewritten")) &&
        !(file = freopen(path, "w", file)))
        abort();
    if (strstr(mode, "dump"))
        put_dump_entry(name);
    else if (file)
        fprintf(file, "%lx %zx %s\r\n", (uintptr_t)memory, sizeof code, name);
    if (file && !strstr(mode, "late"))
        fflush(file);
    bool forks = strstr(mode, "forked");
    if (forks)
        burn(30); /* so that the entry is clearly older than the child */
    if (forks && fork() > 0 && wait(nullptr) > 0)
        return;
    FOR_MS(ms)
    ((void (*)(long))memory)(1000000);
    if (forks)
        _exit(0);
}

KEEP static void run_first(void)
{
    run("first function", 100);
}

KEEP static void run_second(void)
{
    run("second function", 300);
}

static void open_dump(const char *path)
{
    file = fopen(path, "w+");
    if (!file)
        abort();
    put(0x14a695444, 8);
    put(0x3e00000028, 8);
    put((uint64_t)getpid() << 32, 8);
    put(0, 8);
    put(0, 8);
    if (mmap(nullptr, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0) == MAP_FAILED)
        abort();
}

int main(int argc, char **argv)
{
    mode = argv[argc - 1];
    snprintf(path, sizeof path, strstr(mode, "dump") ? "/tmp/jit-%d.dump" : "/tmp/perf-%d.map",
             getpid());
    if (strstr(mode, "dump"))
        open_dump(path);
    else if (strstr(mode, "map") && !(file = fopen(path, "a")))
        abort();
    memory =
        mmap(nullptr, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(memory, code, sizeof code);
    run_first();
    run_second();
    return 0;
}
