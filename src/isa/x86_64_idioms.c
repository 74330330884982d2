#include <glib.h>
#include <sys/ucontext.h>

#include "isa/idioms.h"

static bool has_bytes(struct text *text, u64 address, const char *expected, size_t size)
{
    struct bytes bytes = text_bytes(text, address, size);
    return bytes.size == size && memcmp(bytes.data, expected, size) == 0;
}

#define HAS_BYTES(text, address, literal) has_bytes(text, address, literal, sizeof(literal) - 1)

#define SYSCALL "\x0f\x05"
#define ENDBR64 "\xf3\x0f\x1e\xfa"

enum call_kind idiom_call_before(struct text *text, u64 address)
{
    enum {
        SHORTEST = 2,
        DIRECT = 5,
        LONGEST = 7 /* prefixes aside */
    };
    struct bytes before = text_bytes_before(text, address, LONGEST);
    if (!before.size)
        return CALL_UNREADABLE;

    const u8 *end = before.data + before.size;
    for (size_t length = SHORTEST; length <= before.size; length++) {
        struct bytes code = {end - length, length};
        struct instruction call;
        if (code.data[0] == 0xff && instruction_decode(code, address - length, &call) &&
            call.flow == FLOW_CALL && call.length == length)
            return CALL_INDIRECT;
    }
    return before.size >= DIRECT && end[-DIRECT] == 0xe8 ? CALL_DIRECT : CALL_NONE;
}

bool idiom_is_sigreturn(struct text *text, u64 address)
{
    /* mov $SYS_rt_sigreturn into rax or eax */
    return HAS_BYTES(text, address, "\x48\xc7\xc0\x0f\0\0\0" SYSCALL) ||
           HAS_BYTES(text, address, "\xb8\x0f\0\0\0" SYSCALL);
}

bool idiom_is_in_sigreturn(struct text *text, u64 address)
{
    return idiom_is_system_call(text, address) &&
           (idiom_is_sigreturn(text, address - 7) || idiom_is_sigreturn(text, address - 5));
}

s32 idiom_signal_frame_slot(enum reg reg)
{
    static const u8 greg[REG_COUNT] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                       REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                       REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    return (s32)offsetof(ucontext_t, uc_mcontext.gregs) + WORD * greg[reg];
}

bool idiom_is_context_start(struct text *text, u64 address)
{
    if (HAS_BYTES(text, address, ENDBR64))
        address += sizeof ENDBR64 - 1;
    /* mov %rbx,%rsp; mov (%rsp),%rdi; test %rdi,%rdi */
    return HAS_BYTES(text, address, "\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff");
}

bool idiom_is_system_call(struct text *text, u64 address)
{
    return HAS_BYTES(text, address, SYSCALL);
}

struct stg_run idiom_find_stg_run(struct bytes code, u64 address)
{
    /* sub $48,%rsp; mov %rsp,%rax; sub $RESERVED,%rsp */
    static const char head[] = "\x48\x83\xec\x30\x48\x89\xe0\x48\x81\xec";
    /* rbx, rbp and r12 to r15 go to (%rax) and on; mov %rsi,%r13; mov %rdi,%rax; jmp *%rax */
    static const char saves[] =
        "\x48\x89\x18\x48\x89\x68\x08\x4c\x89\x60\x10\x4c\x89\x68\x18\x4c\x89\x70\x20"
        "\x4c\x89\x78\x28\x49\x89\xf5\x48\x89\xf8\xff\xe0";
    enum {
        SAVES_AT = sizeof head - 1 + sizeof(s32),
        JUMP_AT = SAVES_AT + sizeof saves - 3,
        SIZE = 90,
    };
    const u8 *found = code.size ? memmem(code.data, code.size, saves, sizeof saves - 1) : nullptr;
    if (!found || found - code.data < SAVES_AT ||
        memcmp(found - SAVES_AT, head, sizeof head - 1) != 0)
        return (struct stg_run){};
    u16 reserved;
    memcpy(&reserved, found - sizeof(s32), sizeof reserved);
    u64 start = address + (u64)(found - code.data) - SAVES_AT;
    return (struct stg_run){{start, start + SIZE}, start + JUMP_AT, reserved + 7 * WORD};
}

s32 idiom_ghc_heap_check(struct text *text, u64 *address)
{
    /* cmp LIMIT(%r13),%r12 */
    struct cursor code = cursor_over(text_bytes(text, *address, 3 + sizeof(s32)));
    if (cursor_uint(&code, 3) != 0xa53b4d)
        return 0;
    *address += 3 + sizeof(s32);
    return (s32)cursor_u32(&code);
}

bool idiom_is_clone_syscall(struct text *text, u64 address)
{
    /* mov $SYS_clone or $SYS_clone3 into eax; syscall; test %rax,%rax */
    return HAS_BYTES(text, address - 5, "\xb8\x38\0\0\0" SYSCALL "\x48\x85\xc0") ||
           HAS_BYTES(text, address - 5, "\xb8\xb3\x01\0\0" SYSCALL "\x48\x85\xc0");
}

bool idiom_is_resolver_jump(struct text *text, u64 address)
{
    /* push GOT+8(%rip); jmp *GOT+16(%rip) */
    struct cursor push = cursor_over(text_bytes_before(text, address, 6));
    if (cursor_u16(&push) != 0x35ff)
        return false;
    u64 pushed_slot = address + (u64)cursor_int(&push, 4);
    struct instruction jump;
    return text_decode(text, address, &jump) && jump.destination == DESTINATION_SLOT &&
           jump.target == pushed_slot + WORD;
}

enum handover idiom_handover(struct text *text, struct span at)
{
    /* The tail is: a call that overwrites, a call to a debugger's hook, and a jump through rcx. */
    unsigned calls = 0;
    struct instruction instruction;
    for (u64 address = at.start; address < at.end && text_decode(text, address, &instruction);
         address += instruction.length) {
        if (HAS_BYTES(text, address, "\xff\xe1"))
            return calls ? HANDOVER_BEGUN : HANDOVER_DONE;
        if (instruction.flow == FLOW_RETURN || (instruction.flow == FLOW_CALL && ++calls > 1))
            break;
    }
    return HANDOVER_NONE;
}

u64 idiom_last_frame_setup(struct text *text, struct span within)
{
    enum {
        SCHEDULING_SLACK = 32 /* compilers move other instructions in between the two */
    };
    u64 move = 0;
    for (u64 at = within.end; at > within.start && text_bytes(text, at - 1, 1).size;) {
        at--;
        if (HAS_BYTES(text, at, "\x48\x89\xe5") || HAS_BYTES(text, at, "\x48\x8b\xec"))
            move = at; /* mov %rsp,%rbp */
        else if (move && move - at <= SCHEDULING_SLACK && HAS_BYTES(text, at, "\x55"))
            return at; /* push %rbp */
    }
    return 0;
}
