/* Threads that wait in known ways, and calls that a careless stop would spoil. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "program.h"

static long now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static long setting(const char *name, long fallback)
{
    const char *text = getenv(name);
    return text ? strtol(text, nullptr, 10) : fallback;
}

static void announce(void)
{
    puts("ready");
    fflush(stdout);
}

static void start_threads(long count, void *(*body)(void *))
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 64 << 10);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    for (pthread_t thread; count--;)
        if (pthread_create(&thread, &attributes, body, nullptr) != 0)
            exit(1);
}

KEEP static void long_nap(void)
{
    usleep(300000);
    NO_TAIL_CALL();
}

KEEP static void short_naps(void)
{
    for (int i = 0; i < 300; i++)
        usleep(500);
}

KEEP static void work(void)
{
    burn(200);
    NO_TAIL_CALL();
}

/* Prints the microseconds that each function took. */
KEEP static void phases(void)
{
    static const struct scenario steps[] = {SCENARIO(long_nap), SCENARIO(work),
                                            SCENARIO(short_naps)};
    for (int i = 0; i < 9; i++) {
        long began = now_us();
        steps[i % 3].run();
        printf("%s %ld\n", steps[i % 3].name, now_us() - began);
    }
}

KEEP static void *sleeper(void *unused)
{
    prctl(PR_SET_NAME, "sleeper");
    for (;;)
        pause();
    return unused;
}

KEEP static void *spinner(void *unused)
{
    prctl(PR_SET_NAME, "spinner");
    for (;;)
        burn(1000);
    return unused;
}

static inline __attribute__((always_inline)) void wait_for_input(void)
{
    if (read(STDIN_FILENO, &(char){}, 1) < 0)
        exit(1);
}

/* Runs until its input ends. */
KEEP static void server(void)
{
    start_threads(setting("SLEEPERS", 3), sleeper);
    start_threads(setting("SPINNERS", 1), spinner);
    usleep(50000);
    announce();
    wait_for_input();
}

KEEP static void crowd(void)
{
    start_threads(setting("SPINNERS", 200), spinner);
    sleep(setting("SECONDS", 3));
    NO_TAIL_CALL();
}

static pthread_barrier_t gathering;

KEEP static void *member(void *unused)
{
    pthread_barrier_wait(&gathering);
    burn(3);
    pthread_barrier_wait(&gathering);
    return unused;
}

KEEP static void throng(void)
{
    pthread_barrier_init(&gathering, nullptr, 2001);
    start_threads(2000, member);
    member(nullptr);
}

KEEP static void rivals(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    start_threads(3, spinner);
    sleep(1);
    NO_TAIL_CALL();
}

/* Each thread makes its successor, so there is always one that a listing has just missed. */
KEEP static void *runner(void *unused)
{
    burn(3);
    start_threads(1, runner);
    return unused;
}

KEEP static void relay(void)
{
    start_threads(setting("SLEEPERS", 500), sleeper);
    start_threads(1, runner);
    announce();
    wait_for_input();
}

KEEP static void *outlive(void *unused)
{
    usleep(50000);
    announce();
    start_threads(1, spinner);
    wait_for_input();
    exit(0);
    return unused;
}

KEEP static void main_thread_leaves(void)
{
    start_threads(1, outlive);
    pthread_exit(nullptr);
}

/* The size of its frame shows only in rbp, which /proc does not give. */
KEEP static void variable_frame(void)
{
    volatile char *memory = __builtin_alloca(setting("SIZE", 100));
    *memory = 0;
    announce();
    wait_for_input();
    *memory = 1;
}

KEEP static void touch(size_t pages)
{
    volatile char *memory =
        mmap(nullptr, pages * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, pages * 4096, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < pages; i++)
        memory[i * 4096] = 1;
}

KEEP static void faults(void)
{
    touch(20000);
    NO_TAIL_CALL();
}

/* The kernel restarts neither of these after a stop. */
KEEP static void fragile_calls(void)
{
    int poller = epoll_create1(0);
    sigset_t none;
    sigemptyset(&none);
    for (long until = now_us() + 1500000; now_us() < until;)
        if (epoll_wait(poller, &(struct epoll_event){}, 1, until % 1000 == now_us() % 1000) != 0 ||
            sigtimedwait(&none, nullptr, &(struct timespec){.tv_nsec = 1000}) != -1 ||
            errno != EAGAIN)
            exit(1);
}

enum {
    WORDS = 1 << 18
};
static unsigned long words[WORDS];

static void check_words(int from)
{
    unsigned long next = 0;
    struct iovec halves[] = {{words, sizeof words / 2}, {words + WORDS / 2, sizeof words / 2}};
    for (ssize_t size;
         (size = recvmsg(from, &(struct msghdr){.msg_iov = halves, .msg_iovlen = 2}, MSG_WAITALL));)
        for (size_t i = 0; i < WORDS; i++)
            if (size != sizeof words || words[i] != next++)
                exit(2);
    exit(0);
}

static ssize_t send_words(int to, int way)
{
    struct iovec parts[] = {{words, 8000}, {words, 0}, {words + 1000, sizeof words - 8000}};
    if (way < 2)
        return way ? writev(to, parts, 3) : write(to, words, sizeof words);
    int file = memfd_create("words", 0);
    ssize_t sent =
        write(file, words, sizeof words) < 0 ? -1 : sendfile(to, file, &(off_t){}, sizeof words);
    close(file);
    return sent;
}

/* Moves numbered words through a socket, and fails if a call is short or a word is out of place. */
KEEP static void long_transfers(void)
{
    int ends[2], status = 0, zeros = open("/dev/zero", O_RDONLY);
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        exit(1);
    if (fork() == 0) {
        close(ends[1]);
        check_words(ends[0]);
    }
    unsigned long next = 0;
    for (long until = now_us() + 1000000, round = 0; now_us() < until; round++) {
        if (pread(zeros, words, sizeof words, 0) != sizeof words)
            exit(3);
        for (size_t i = 0; i < WORDS; i++)
            words[i] = next++;
        if (send_words(ends[1], (int)(round % 3)) != sizeof words)
            exit(4);
    }
    close(ends[1]);
    wait(&status);
    exit(WEXITSTATUS(status));
}

/* The same kind of frame, in a call that a stop would cut short. */
KEEP static void variable_frame_in_write(void)
{
    volatile char *memory = __builtin_alloca(setting("SIZE", 100));
    *memory = 0;
    announce();
    exit(write(STDOUT_FILENO, words, sizeof words) != sizeof words);
}

KEEP static void *brief(void *unused)
{
    return unused;
}

KEEP static void churn(void)
{
    for (int i = 0; i < 1500; i++) {
        pthread_t thread;
        pthread_create(&thread, nullptr, brief, nullptr);
        pthread_join(thread, nullptr);
        for (long until = now_us() + 300; now_us() < until;)
            continue;
    }
}

KEEP static void *burn_and_exec(void *unused)
{
    burn(500);
    execl("/proc/self/exe", "waits", "work", nullptr);
    return unused;
}

KEEP static void late_exec(void)
{
    start_threads(1, burn_and_exec);
    sleeper(nullptr);
}

static volatile sig_atomic_t caught;

static void count_signal(int)
{
    caught++;
}

KEEP static void signal_storm(void)
{
    signal(SIGUSR2, count_signal);
    int sent = 0;
    FOR_MS(700)
    sent += raise(SIGUSR2) == 0;
    exit(caught != sent);
}

KEEP static void *exec_again(void *unused)
{
    char rounds[16];
    burn(1);
    snprintf(rounds, sizeof rounds, "%ld", setting("ROUNDS", 150) - 1);
    setenv("ROUNDS", rounds, 1);
    execl("/proc/self/exe", "waits", "thread_execs", nullptr);
    return unused;
}

KEEP static void thread_execs(void)
{
    if (setting("ROUNDS", 150) == 0)
        return;
    start_threads(2, spinner);
    start_threads(1, exec_again);
    spinner(nullptr);
}

SCENARIOS(SCENARIO(phases), SCENARIO(short_naps), SCENARIO(server), SCENARIO(crowd),
          SCENARIO(throng), SCENARIO(rivals), SCENARIO(relay), SCENARIO(main_thread_leaves),
          SCENARIO(variable_frame), SCENARIO(variable_frame_in_write), SCENARIO(churn),
          SCENARIO(work), SCENARIO(late_exec), SCENARIO(faults), SCENARIO(fragile_calls),
          SCENARIO(long_transfers), SCENARIO(signal_storm), SCENARIO(thread_execs))
