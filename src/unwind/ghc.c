/*
 * Haskell code runs in one frame of the C stack, that of StgRun. Its own stack is a list of chunks
 * on the heap, at rbp. Each frame there starts with a return address, whose info table gives the
 * frame's size, so no debug information is needed. The frames count only if they lead to the
 * thread's stop frame, or to the depth limit.
 */
#include "unwind/ghc.h"

#include "isa/idioms.h"
#include "object/sections.h"
#include "unwind/compact.h"
#include "unwind/ghc_info.h"
#include "unwind/ghc_stack.h"
#include "unwind/ghc_top.h"
#include "unwind/rows.h"
#include "unwind/stepping.h"

enum {
    /* How far above its expected place the first frame is sought, in words. */
    SEARCH_MAX = 48,
    /* What GHC 8 and 9 have. The kernel uses it only to find more stacks to copy. */
    USUAL_ENTRY_FRAME = 16440,
};

enum fact {
    FACT_TOP,
    FACT_C_PUSHES,
    FACT_FRAME_TYPE,
    FACT_FRAME_SIZE,
};

struct ghc {
    struct runtime base;
    const struct cfi *cfi;
    struct stg_run entry;
};

/* The table of strings also has the name of every symbol, so only a few bytes of it are read. */
static bool needs_haskell_library(const struct object *object, Elf *elf)
{
    static const char prefix[] = {'l', 'i', 'b', 'H', 'S'};
    struct section dynamic = section_by_type(elf, SHT_DYNAMIC);
    u64 strings = section_by_index(elf, dynamic.header.sh_link).header.sh_offset;
    Elf_Data *data = elf_getdata(dynamic.handle, nullptr);
    GElf_Dyn entry;
    for (int i = 0; data && gelf_getdyn(data, i, &entry); i++) {
        char name[sizeof prefix];
        if ((entry.d_tag == DT_NEEDED || entry.d_tag == DT_SONAME) &&
            object_read_file(object, strings + entry.d_un.d_val, name, sizeof name) ==
                sizeof name &&
            memcmp(name, prefix, sizeof name) == 0)
            return true;
    }
    return false;
}

static bool has_compiler_stamp(Elf *elf)
{
    struct section comment = section_by_name(elf, ".comment");
    struct bytes bytes = section_bytes(&comment);
    return bytes.size && memmem(bytes.data, bytes.size, "GHC ", strlen("GHC "));
}

/*
 * GHC's libraries come without unwind tables. This spares most other files the search for StgRun.
 */
static bool lacks_many_tables(struct span code, const struct cfi *cfi)
{
    enum {
        PLACES = 32
    };
    int lacking = 0;
    for (u64 i = 0; i < PLACES; i++)
        lacking +=
            !cfi_find(cfi, code.start + (code.end - code.start) / PLACES * i, &(struct fde){});
    return lacking >= PLACES / 4;
}

static struct stg_run find_entry(const struct object *object, struct span code)
{
    enum {
        CHUNK = 1 << 18
    };
    g_autofree u8 *chunk = g_malloc(CHUNK + STG_RUN_MAX);
    struct stg_run entry = {};
    for (u64 at = code.start; at < code.end && !entry.frame_size; at += CHUNK)
        entry = idiom_find_stg_run(
            (struct bytes){chunk, object_read(object, at, chunk, CHUNK + STG_RUN_MAX)}, at);
    return entry;
}

static struct runtime *ghc_open(const struct object *object, Elf *elf, const struct cfi *cfi)
{
    struct section section = section_by_name(elf, ".text");
    struct span code = section_span(&section);
    bool is_certain = needs_haskell_library(object, elf) || has_compiler_stamp(elf);
    struct ghc ghc = {{&ghc_runtime}, cfi};
    if (is_certain || lacks_many_tables(code, cfi))
        ghc.entry = find_entry(object, code);
    return is_certain || ghc.entry.frame_size ? g_memdup2(&ghc, sizeof ghc) : nullptr;
}

static void ghc_free(struct runtime *runtime)
{
    g_free(runtime);
}

struct span ghc_runtime_entry(const struct runtime *runtime)
{
    return ((const struct ghc *)runtime)->entry.span;
}

/* With -g, a procedure has an FDE that is on rbp and covers only its first block. */
static bool ghc_overrules(const struct runtime *, const struct fde *fde)
{
    struct row row;
    return rows_find(fde, fde->span.start, &row) && row.registers[REG_BP].kind == REGISTER_VALUE &&
           row.cfa.reg == REG_BP;
}

/* StgRun keeps the registers of its caller right under its return address. */
static struct row row_of_entry(s32 frame_size)
{
    static const u8 saved[] = {REG_PC, REG_15, REG_14, REG_13, REG_12, REG_BP, REG_BX};
    struct row row = {.cfa = {CFA_REGISTER, REG_SP, frame_size}};
    for (s32 i = 0; i < (s32)sizeof saved; i++)
        row.registers[saved[i]] = saved_at(BASE_CFA, -(i + 1) * WORD);
    return row;
}

static struct rule rule_for_kernel(s32 c_pushes)
{
    struct row row = row_of_entry(USUAL_ENTRY_FRAME + c_pushes);
    struct rule rule = rule_from_row(&row);
    rule.kind = RULE_HASKELL;
    return rule;
}

static void ghc_list_rules(const struct runtime *, struct span span, rule_taker *take,
                           void *context)
{
    take(context, span.start, rule_for_kernel(0));
}

static bool is_c(const void *context, u64 address)
{
    const struct ghc *ghc = context;
    return span_has(ghc->entry.span, address) ||
           runtime_find_fde(&ghc->base, ghc->cfi, address, &(struct fde){});
}

static bool ghc_study(const struct runtime *runtime, struct text *text, struct position at,
                      struct verdict *verdict, struct row *row)
{
    const struct ghc *ghc = (const struct ghc *)runtime;
    struct ghc_top top;
    if (span_has(ghc->entry.span, at.pc) || !ghc_find_top(text, at.pc, is_c, ghc, &top))
        return false;
    struct ghc_frame frame = ghc_frame_at(text, at.pc);
    *verdict = (struct verdict){rule_for_kernel(top.c_pushes),
                                .facts = {top.frame, top.c_pushes, frame.type, frame.size}};
    *row = row_at_entry;
    return true;
}

static const struct ghc *ghc_of(const struct site *site)
{
    return (const struct ghc *)code_describe(site->code)->runtime;
}

/* The site of the frame at `sp`, if that is one. */
static const struct site *frame_at(const struct walk *walk, const struct stack_copy *stack, u64 sp,
                                   u64 *pc, enum cut *cut)
{
    *cut = stack_copy_read(stack, sp, WORD, pc) ? CUT_BAD_INFO : CUT_OTHER_STACK;
    const struct site *site = *pc && *pc <= FRAME_ADDRESS_MASK && *pc % WORD == 0
                                  ? walk->resolve(walk->context, *pc | FRAME_EXACT)
                                  : nullptr;
    return site && site->verdict && site->verdict->rule.kind == RULE_HASKELL &&
                   site->verdict->facts[FACT_FRAME_TYPE]
               ? site
               : nullptr;
}

/* An underflow frame is no call, but only the link to the next chunk. */
static enum cut enter_next_chunk(const struct stack_copy *stack, u64 *sp)
{
    u64 chunk = 0, words = 0;
    struct ghc_chunk header = {};
    if (!stack_copy_read(stack, *sp + WORD, WORD, &chunk) ||
        !stack_copy_read(stack, chunk + offsetof(struct ghc_chunk, sp), WORD, &header.sp) ||
        !stack_copy_read(stack, chunk + offsetof(struct ghc_chunk, words), sizeof header.words,
                         &words))
        return CUT_OTHER_STACK;
    header.words = (u32)words;
    *sp = header.sp;
    return ghc_chunk_end(chunk, &header) ? CUT_NONE : CUT_UNKNOWN_RUNTIME;
}

/* Adds the frames from `sp` on. CUT_NONE if the last is the stop frame. */
static enum cut add_frames(struct walk *walk, const struct stack_copy *stack, u64 sp)
{
    for (bool is_new_chunk = false;;) {
        u64 pc = 0, more = 0;
        enum cut cut = CUT_NONE;
        const struct site *site = frame_at(walk, stack, sp, &pc, &cut);
        if (!site)
            return cut;
        enum ghc_type type = (enum ghc_type)site->verdict->facts[FACT_FRAME_TYPE];
        if (type == GHC_UNDERFLOW_FRAME && (is_new_chunk || (cut = enter_next_chunk(stack, &sp))))
            return cut;
        if ((is_new_chunk = type == GHC_UNDERFLOW_FRAME))
            continue;
        if (!walk_admit(walk, pc | FRAME_EXACT) || type == GHC_STOP_FRAME)
            return walk->cut;
        if (type == GHC_FUNCTION_FRAME && !stack_copy_read(stack, sp + WORD, WORD, &more))
            return CUT_OTHER_STACK;
        sp += (u64)site->verdict->facts[FACT_FRAME_SIZE] + more % G_MAXUINT16 * WORD;
    }
}

/*
 * The frames stay if they run on for as far as the stack was copied, and are more than chance would
 * give.
 */
static enum cut add_stack(struct walk *walk, const struct stack_copy *stack, u64 lowest)
{
    enum {
        CONVINCING = 8
    };
    u32 count = walk->count;
    enum cut cut = CUT_BAD_INFO;
    for (u64 sp = lowest; sp < lowest + (u64)SEARCH_MAX * WORD && cut == CUT_BAD_INFO; sp += WORD) {
        cut = add_frames(walk, stack, sp);
        if (cut == CUT_BAD_INFO || (cut == CUT_OTHER_STACK && walk->count - count < CONVINCING))
            walk->count = count;
    }
    return cut;
}

static bool ghc_step(struct walk *walk, struct frame_state *frame)
{
    const s32 *facts = walk_last_site(walk)->verdict->facts;
    struct registers *registers = &frame->registers, caller;
    if (!(registers->known & REG_BIT(REG_BP)))
        return walk_finish(walk, CUT_REGISTER_LOST);
    enum cut cut = add_stack(walk, frame->stack, registers->value[REG_BP] + (u64)facts[FACT_TOP]);
    if (cut)
        return walk_finish(walk, cut);

    /* The stop frame is in the runtime's own file, wherever the other code is. */
    const struct walk_frame *stop = &walk->frames[walk->count - 1];
    struct stg_run entry = ghc_of(stop->site)->entry;
    if (!entry.frame_size)
        return walk_finish(walk, CUT_UNKNOWN_RUNTIME);
    struct row row = row_of_entry(entry.frame_size + facts[FACT_C_PUSHES]);
    if (!walk_admit(walk, stop->frame - stop->site->at.pc + entry.jump))
        return false;
    if (row_apply(&row, frame, &caller) != ROW_APPLIED)
        return walk_finish(walk, CUT_STACK_MISSING);
    *registers = caller;
    return true;
}

const struct runtime_kind ghc_runtime = {ghc_open,       ghc_free,  ghc_overrules,
                                         ghc_list_rules, ghc_study, ghc_step};
