/* Threads, processes and libraries that come and go. */
#include <dlfcn.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "program.h"

KEEP static void *thread_body(void *ms)
{
    burn((long)ms);
    return nullptr;
}

static inline __attribute__((always_inline)) void run_thread(long ms)
{
    pthread_t thread;
    pthread_create(&thread, nullptr, thread_body, (void *)ms);
    pthread_join(thread, nullptr);
}

KEEP static void short_threads(void)
{
    for (int i = 0; i < 200; i++)
        run_thread(4);
}

KEEP static void thread_storm(void)
{
    for (int i = 0; i < 5000; i++)
        run_thread(0);
}

KEEP static void short_life(void)
{
    burn(5);
    NO_TAIL_CALL();
}

KEEP static void short_processes(void)
{
    for (int i = 0; i < 200; i++) {
        if (fork() == 0) {
            execl("/proc/self/exe", "tasks", "short_life", nullptr);
            _exit(1);
        }
        wait(nullptr);
    }
}

KEEP static void vfork_child(void)
{
    burn(200);
    _exit(0);
}

KEEP static void vforks(void)
{
    for (int i = 0; i < 2000; i++) {
        if (vfork() == 0)                 /* NOLINT(*vfork) */
            i ? _exit(0) : vfork_child(); /* NOLINT(*Vfork) */
        wait(nullptr);
    }
}

KEEP static void spawns(void)
{
    for (int i = 0; i < 2000; i++) {
        pid_t pid = 0;
        posix_spawn(&pid, "/bin/true", nullptr, nullptr, (char *[]){"true", nullptr}, nullptr);
        wait(nullptr);
    }
}

KEEP static void *call_plugin(const char *path, const char *name)
{
    void *library = dlopen(path, RTLD_NOW);
    void (*entry)(void) = (void (*)(void))dlsym(library, name);
    entry();
    dlclose(library);
    return (void *)entry;
}

/* Fails unless the two were at the same address. */
static void (*const turns[2])(unsigned long, int);

KEEP static void linger(void)
{
    for (volatile int i = 0; i < 20000; i++)
        continue;
}

KEEP static void left(unsigned long way, int depth)
{
    depth ? turns[way & 1](way >> 1, depth - 1) : linger();
    NO_TAIL_CALL();
}

KEEP static void right(unsigned long way, int depth)
{
    depth ? turns[way & 1](way >> 1, depth - 1) : linger();
    NO_TAIL_CALL();
}

static void (*const turns[2])(unsigned long, int) = {left, right};

/* Hardly any two samples have the same stack. */
KEEP static void maze(void)
{
    FOR_MS(2000)
    left((unsigned long)arc4random() << 32 | arc4random(), 39);
}

KEEP static void plugin_storm(void)
{
    for (int i = 0; i < 5000; i++)
        dlclose(dlopen(getenv(i % 2 ? "FIRST" : "SECOND"), RTLD_NOW));
}

KEEP static void plugins(void)
{
    for (int i = 0; i < 10; i++)
        if (call_plugin(getenv("FIRST"), "first_entry") !=
            call_plugin(getenv("SECOND"), "second_entry"))
            exit(1);
}

KEEP static void run_code(const unsigned char *code, size_t size)
{
    void *memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(memory, code, size);
    mprotect(memory, size, PROT_READ | PROT_EXEC);
    FOR_MS(200)
    ((void (*)(long))memory)(1000000);
}

KEEP static void generated(void)
{
    /* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
                                         0xcf, 0x75, 0xfb, 0x5d, 0xc3};
    run_code(code, sizeof code);
    NO_TAIL_CALL();
}

KEEP static void generated_without_frame(void)
{
    static const unsigned char code[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
    run_code(code, sizeof code);
    NO_TAIL_CALL();
}

KEEP static void odd_name(void)
{
    prctl(PR_SET_NAME, "</script>;\033\xff&\"");
    burn(100);
    NO_TAIL_CALL();
}

/* A call that the kernel never restarts, so any stray signal would show. */
KEEP static void sleeps(void)
{
    for (int i = 0; i < 200; i++) {
        burn(1);
        if (nanosleep(&(struct timespec){.tv_nsec = 1000000}, nullptr) != 0)
            exit(1);
    }
}

SCENARIOS(SCENARIO(short_threads), SCENARIO(thread_storm), SCENARIO(short_life),
          SCENARIO(short_processes), SCENARIO(vforks), SCENARIO(spawns), SCENARIO(plugins),
          SCENARIO(maze), SCENARIO(plugin_storm), SCENARIO(generated),
          SCENARIO(generated_without_frame), SCENARIO(odd_name), SCENARIO(sleeps))
