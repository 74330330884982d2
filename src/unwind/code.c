#include "unwind/code.h"

#include "base/intern.h"
#include "unwind/rows.h"

struct code {
    struct code_description description;
    u64 serial;
    GHashTable *sites, *rows;
    struct text text;
};

static const struct derived no_row;
const struct site site_of_generated_code = {.basis = BASIS_GENERATED, .derived = &no_row};
const struct site site_of_unreadable_code = {.basis = BASIS_UNREADABLE, .derived = &no_row};

/* Rows are compared as bytes. Padding that differs costs only a second copy. */
static guint row_hash(const void *row)
{
    return (guint)XXH3_64bits(row, sizeof(struct derived));
}

static gboolean row_equal(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct derived)) == 0;
}

static guint position_hash(const void *key)
{
    return (guint)((const struct position *)key)->pc;
}

static gboolean position_equal(const void *left, const void *right)
{
    const struct position *a = left, *b = right;
    return a->pc == b->pc && a->is_in_call == b->is_in_call;
}

static void site_free(void *site)
{
    g_free(((struct site *)site)->verdict);
    g_free(site);
}

struct code *code_new(const struct code_description *description)
{
    static u64 last_serial;
    struct code *code = g_new(struct code, 1);
    code->serial = __atomic_add_fetch(&last_serial, 1, __ATOMIC_RELAXED);
    code->description = *description;
    code->sites = g_hash_table_new_full(position_hash, position_equal, nullptr, site_free);
    code->rows = g_hash_table_new_full(row_hash, row_equal, g_free, nullptr);
    text_init(&code->text, description->text);
    return code;
}

void code_free(struct code *code)
{
    g_hash_table_unref(code->sites);
    g_hash_table_unref(code->rows);
    g_free(code);
}

const struct code_description *code_describe(const struct code *code)
{
    return &code->description;
}

u64 code_serial(const struct code *code)
{
    return code->serial;
}

/* What a walk has taught about a site cannot be had again by studying it. */
static gboolean is_forgettable(void *, void *pointer, void *)
{
    struct site *site = pointer;
    site->location = 0;
    return !site->contradicts_table && site->basis != BASIS_BUILT_IN;
}

void code_forget_sites(struct code *code)
{
    g_hash_table_foreach_remove(code->sites, is_forgettable, nullptr);
}

static void set_derived(struct site *site, const struct derived *derived)
{
    site->basis = derived->is_certain ? BASIS_CODE : BASIS_LIKELY;
    site->derived = g_hash_table_lookup(site->code->rows, derived);
    if (!site->derived) {
        site->derived = g_memdup2(derived, sizeof *derived);
        g_hash_table_add(site->code->rows, (void *)site->derived);
    }
}

static void set_row(struct site *site, enum basis basis, const struct row *row)
{
    set_derived(site, &(struct derived){.row = *row});
    site->basis = basis;
}

static void set_signal_row(struct site *site)
{
    struct row row = {.cfa = {CFA_INDIRECT, REG_SP, .slot = idiom_signal_frame_slot(REG_SP)},
                      .is_signal_frame = true};
    for (u8 reg = 0; reg < (u8)REG_COUNT; reg++)
        row.registers[reg] = saved_at(REG_SP, idiom_signal_frame_slot(reg));
    set_row(site, BASIS_CODE, &row);
}

/* A trampoline is returned to without having called, so its frame is at its first instruction. */
static bool study_trampoline(struct site *site, const struct fde *fde)
{
    struct text *text = &site->code->text;
    struct row row;
    if (fde && fde->is_signal_frame && rows_find(fde, site->address, &row))
        set_row(site, BASIS_TABLE, &row);
    else if (idiom_is_sigreturn(text, site->at.pc) ||
             (!site->at.is_in_call && idiom_is_in_sigreturn(text, site->at.pc)))
        set_signal_row(site);
    else if (idiom_is_context_start(text, site->at.pc))
        set_row(site, BASIS_CODE, &row_of_root);
    else
        return false;
    site->contradicts_table = site->basis != BASIS_TABLE;
    if (!fde || fde->span.end != site->at.pc || site->contradicts_table)
        site->address = site->at.pc;
    return true;
}

static bool audit(struct site *site, const struct fde *fde)
{
    struct derived truth;
    site->awaits_audit = false;
    site->contradicts_table =
        derive_refutation(&site->code->text, fde, &site->derived->row, site->at, &truth);
    if (site->contradicts_table)
        set_derived(site, &truth);
    return site->contradicts_table;
}

static void study_with_table(struct site *site, const struct fde *fde, const struct row *row)
{
    enum {
        TRAMPOLINE_MAX = 64,
        SMALL_FUNCTION = 256, /* is quick to audit, and is what assembly mostly is */
    };
    struct text *text = &site->code->text;
    set_row(site, BASIS_TABLE, row);

    if (row_may_install_handler(row))
        site->handover = idiom_handover(text, (struct span){site->at.pc, fde->span.end});
    if (site->handover) {
        site->contradicts_table = true;
    } else if (site->at.pc - fde->span.start < TRAMPOLINE_MAX &&
               idiom_is_context_start(text, fde->span.start)) {
        set_row(site, BASIS_CODE, &row_of_root);
    } else if (site->at.is_in_call && row->cfa.offset % STACK_ALIGNMENT == 0 &&
               fde->span.end - fde->span.start > SMALL_FUNCTION) {
        /* Most sites are calls from a frame that keeps to the ABI. They wait until a walk fails. */
        site->awaits_audit = true;
    } else {
        audit(site, fde);
    }
}

static void study_without_table(struct site *site, struct span gap)
{
    enum {
        CLONE_TAIL = 16,
        ENTRY_CODE_MAX = 256,
    };
    struct text *text = &site->code->text;
    u64 entry = site->code->description.entry;
    struct derived derived;

    /* glibc ends the FDE just before the system call, since no row is true of both threads. */
    if (site->address - gap.start < CLONE_TAIL && idiom_is_clone_syscall(text, gap.start)) {
        site->is_in_clone = true;
        set_row(site, BASIS_CODE, &row_at_entry);
    } else if (derive_without_table(text, gap, site->at, &derived)) {
        set_derived(site, &derived);
    }
    site->is_entry_code =
        span_has(gap, entry) && site->address - entry < ENTRY_CODE_MAX &&
        site->address < text_routine_end(text, (struct span){entry, entry + ENTRY_CODE_MAX});
}

static bool study_with_runtime(struct site *site, const struct runtime *runtime)
{
    struct verdict verdict;
    struct row row;
    if (!runtime->kind->study(runtime, &site->code->text, site->at, &verdict, &row))
        return false;
    if (!verdict.is_unknown)
        set_row(site, BASIS_TABLE, &row);
    site->verdict = g_memdup2(&verdict, sizeof verdict);
    site->is_in_clone = verdict.is_in_clone;
    site->may_be_root = verdict.may_be_root;
    /* Each goroutine starts with a return address that no call has pushed. */
    site->is_implausible &= !row_is_root(&site->derived->row);
    return true;
}

static void study(struct site *site)
{
    const struct cfi *cfi = site->code->description.cfi;
    const struct runtime *runtime = site->code->description.runtime;
    struct fde fde;
    bool has_fde = runtime_find_fde(runtime, cfi, site->address, &fde);
    enum call_kind call =
        site->at.is_in_call ? idiom_call_before(&site->code->text, site->at.pc) : CALL_UNREADABLE;
    if (study_trampoline(site, has_fde ? &fde : nullptr))
        return;

    site->is_direct_call = call == CALL_DIRECT;
    site->is_implausible = call == CALL_NONE;
    if ((runtime && !has_fde && study_with_runtime(site, runtime)) || site->is_implausible)
        return;
    struct row row;
    if (has_fde && rows_find(&fde, site->address, &row))
        study_with_table(site, &fde, &row);
    else
        study_without_table(site, has_fde ? fde.span : cfi_gap(cfi, site->address));
}

struct site *code_site(struct code *code, struct position at)
{
    struct site *site = g_hash_table_lookup(code->sites, &at);
    if (site)
        return site;
    site = g_new(struct site, 1);
    *site =
        (struct site){.code = code, .at = at, .address = at.pc - at.is_in_call, .derived = &no_row};
    study(site);
    g_hash_table_insert(code->sites, &site->at, site);
    return site;
}

bool site_audit(const struct site *site)
{
    struct fde fde;
    return site->awaits_audit && cfi_find(site->code->description.cfi, site->address, &fde) &&
           audit(code_site(site->code, site->at), &fde);
}

void site_presume(const struct site *site, const struct row *row)
{
    set_row(code_site(site->code, site->at), BASIS_BUILT_IN, row);
}

bool site_row_on_stack_pointer(const struct site *site, struct row *row)
{
    struct fde fde;
    struct derived derived;
    if (!site->code || site->verdict ||
        !cfi_find(site->code->description.cfi, site->address, &fde) ||
        !derive_on_stack_pointer(&site->code->text, &fde, site->at, &derived))
        return false;
    *row = derived.row;
    return true;
}
