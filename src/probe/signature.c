/* Types are needed for a few functions only, and in all their variety, so libdw reads them. */
#include "probe/signature.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/inert.h"

enum {
    NESTING_MAX = 16,
    AT_GO_KIND = 0x2900,
};

struct signatures {
    Elf *elf;
    Dwarf *dwarf;
};

struct signatures *signatures_new(const struct binary *binary)
{
    const struct object *own = binary->sources.file.object;
    struct signatures *signatures = g_new(struct signatures, 1);
    signatures->elf = object_begin_elf(object_has_dwarf(own) ? own : binary->sources.debug.object);
    signatures->dwarf =
        signatures->elf ? dwarf_begin_elf(signatures->elf, DWARF_C_READ, nullptr) : nullptr;
    return signatures;
}

void signatures_free(struct signatures *signatures)
{
    dwarf_end(signatures->dwarf);
    elf_end(signatures->elf);
    g_free(signatures);
}

void signature_free(struct signature *signature)
{
    g_array_unref(signature->arguments);
    g_free(signature);
}

static Dwarf_Die *type_of(Dwarf_Die *die, Dwarf_Die *type)
{
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &(Dwarf_Attribute){}), type);
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr_integrate(die, attribute, &(Dwarf_Attribute){}), &number);
    return number;
}

static void spell_type(Dwarf_Die *type, GString *text, int depth)
{
    int tag = type ? dwarf_tag(type) : 0;
    const char *name = type ? dwarf_diename(type) : "void";
    if (name || depth > NESTING_MAX || tag == DW_TAG_subroutine_type ||
        tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
        tag == DW_TAG_enumeration_type) {
        g_string_append(text, name ? name : tag == DW_TAG_subroutine_type ? "function" : "{...}");
        return;
    }
    Dwarf_Die storage, *inner = type_of(type, &storage);
    bool is_const = tag == DW_TAG_const_type && (!inner || dwarf_tag(inner) != DW_TAG_pointer_type);
    g_string_append(text, is_const ? "const " : "");
    spell_type(inner, text, depth + 1);
    const char *mark = tag == DW_TAG_pointer_type            ? "*"
                       : tag == DW_TAG_reference_type        ? "&"
                       : tag == DW_TAG_rvalue_reference_type ? "&&"
                                                             : "";
    g_string_append_printf(text, "%s%s", *mark && !g_str_has_suffix(text->str, "*") ? " " : "",
                           mark);
}

static bool points_to_char(Dwarf_Die *pointer)
{
    Dwarf_Die target;
    return type_of(pointer, &target) && dwarf_peel_type(&target, &target) == 0 &&
           g_strcmp0(dwarf_diename(&target), "char") == 0;
}

/* `is_float` tells the one kind of unseen value that is known to take no integer register. */
static enum value_kind classify(Dwarf_Die *type, bool *is_float)
{
    switch (dwarf_tag(type)) {
    case DW_TAG_pointer_type:
        return points_to_char(type) ? VALUE_STRING : VALUE_POINTER;
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        return VALUE_POINTER;
    case DW_TAG_enumeration_type:
        return VALUE_SIGNED;
    case DW_TAG_base_type:
        break;
    default: /* the first word of one of Go's strings is its address */
        return g_strcmp0(dwarf_diename(type), "string") == 0 && dwarf_hasattr(type, AT_GO_KIND)
                   ? VALUE_STRING
                   : VALUE_UNSEEN;
    }
    Dwarf_Word encoding = number_of(type, DW_AT_encoding);
    *is_float = encoding == DW_ATE_float || encoding == DW_ATE_complex_float;
    if (*is_float || dwarf_bytesize(type) > WORD)
        return VALUE_UNSEEN;
    if (encoding == DW_ATE_boolean)
        return VALUE_BOOLEAN;
    return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char ? VALUE_SIGNED
                                                                       : VALUE_UNSIGNED;
}

static const char *intern_inert(const char *text)
{
    g_autofree char *inert = make_inert(text ? text : "");
    return g_intern_string(inert);
}

static struct value_type describe(Dwarf_Die *die, bool *is_float)
{
    Dwarf_Die storage, *type = type_of(die, &storage);
    g_autoptr(GString) spelled = g_string_new(nullptr);
    spell_type(type, spelled, 0);
    struct value_type value = {intern_inert(dwarf_diename(die)), intern_inert(spelled->str),
                               VALUE_NONE, WORD};
    *is_float = false;
    if (type && dwarf_peel_type(type, type) == 0) {
        value.kind = classify(type, is_float);
        value.size = dwarf_bytesize(type) > 0 ? (u8)MIN(dwarf_bytesize(type), WORD) : WORD;
    }
    return value;
}

/*
 * The register that the compiler says an argument, or its first piece, is in at the entry; or -1.
 */
static int located_place(Dwarf_Die *parameter, u64 entry, bool is_go)
{
    static const u8 of_c[ARGUMENTS] = {REG_DI, REG_SI, REG_DX, REG_CX, REG_8, REG_9};
    static const u8 of_go[ARGUMENTS] = {REG_AX, REG_BX, REG_CX, REG_DI, REG_SI, REG_8};
    const u8 *order = is_go ? of_go : of_c;
    Dwarf_Op *steps = nullptr;
    size_t count = 0;
    if (dwarf_getlocation_addr(dwarf_attr(parameter, DW_AT_location, &(Dwarf_Attribute){}), entry,
                               &steps, &count, 1) != 1 ||
        !count || (count > 1 && !is_go))
        return -1;
    const u8 *found = steps->atom >= DW_OP_reg0 && steps->atom <= DW_OP_reg15
                          ? memchr(order, steps->atom - DW_OP_reg0, ARGUMENTS)
                          : nullptr;
    return found ? (int)(found - order) : -1;
}

static bool has_flag(Dwarf_Die *die, unsigned attribute)
{
    bool flag = false;
    dwarf_formflag(dwarf_attr_integrate(die, attribute, &(Dwarf_Attribute){}), &flag);
    return flag;
}

static Dwarf_Off declaration_of(const Dwarf_Die *parameter)
{
    Dwarf_Die die = *parameter;
    dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &(Dwarf_Attribute){}), &die);
    return dwarf_dieoffset(&die);
}

static int compare_declarations(const void *left, const void *right)
{
    return (declaration_of(left) > declaration_of(right)) -
           (declaration_of(left) < declaration_of(right));
}

/*
 * A compiler is free to drop the arguments of a function that only it calls, and gives those no
 * location.
 */
static bool keeps_to_abi(Dwarf_Die *function, const GArray *parameters)
{
    bool has_all = true;
    for (guint i = 0; i < parameters->len; i++)
        has_all &= dwarf_hasattr(&g_array_index(parameters, Dwarf_Die, i), DW_AT_location);
    return !dwarf_hasattr(function, DW_AT_calling_convention) &&
           !dwarf_hasattr(function, DW_AT_abstract_origin) &&
           (has_all || has_flag(function, DW_AT_external));
}

/*
 * Optimised code has a location for each argument at its entry, which holds even in a clone.
 * Failing that the ABI says where it is, up to the first structure, whose passing has too many
 * cases. Go lists results as parameters too.
 */
static struct signature *read_signature(Dwarf_Die *function, u64 entry, bool is_go)
{
    struct signature *signature = g_new0(struct signature, 1);
    signature->arguments = g_array_new(false, false, sizeof(struct value_type));
    bool is_float = false;
    signature->result = describe(function, &is_float);
    g_autoptr(GArray) parameters = g_array_new(false, false, sizeof(Dwarf_Die));
    Dwarf_Die child;
    for (int status = dwarf_child(function, &child); status == 0;
         status = dwarf_siblingof(&child, &child)) {
        signature->is_variadic |= dwarf_tag(&child) == DW_TAG_unspecified_parameters;
        if (dwarf_tag(&child) == DW_TAG_formal_parameter &&
            !has_flag(&child, DW_AT_variable_parameter))
            g_array_append_val(parameters, child);
        else if (dwarf_tag(&child) == DW_TAG_formal_parameter &&
                 signature->result.kind == VALUE_NONE)
            signature->result = describe(&child, &is_float);
    }
    g_array_sort(parameters, compare_declarations);
    /*
     * LLVM marks a function from which it has dropped an argument, or a result that no caller uses.
     */
    if (number_of(function, DW_AT_calling_convention) == DW_CC_nocall &&
        signature->result.kind != VALUE_NONE)
        signature->result.kind = VALUE_UNSEEN;

    bool follows_abi = !is_go && (signature->result.kind != VALUE_UNSEEN || is_float) &&
                       keeps_to_abi(function, parameters);
    int next = 0;
    for (guint i = 0; i < parameters->len; i++) {
        Dwarf_Die *parameter = &g_array_index(parameters, Dwarf_Die, i);
        struct value_type argument = describe(parameter, &is_float);
        follows_abi &= argument.kind != VALUE_UNSEEN || is_float;
        int place = located_place(parameter, entry, is_go);
        place =
            place < 0 && follows_abi && next < ARGUMENTS && dwarf_hasattr(parameter, DW_AT_location)
                ? next
                : place;
        next += !is_float;
        argument.place = (u8)MAX(place, 0);
        argument.kind = place < 0 ? VALUE_UNSEEN : argument.kind;
        g_array_append_val(signature->arguments, argument);
    }
    return signature;
}

static bool find_function(Dwarf_Die *scope, u64 entry, Dwarf_Die *found, int depth)
{
    Dwarf_Die child;
    for (int status = dwarf_child(scope, &child); status == 0;
         status = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        *found = child;
        if (tag == DW_TAG_subprogram && dwarf_haspc(&child, entry) > 0)
            return true;
        if ((tag == DW_TAG_namespace || tag == DW_TAG_structure_type) && depth < NESTING_MAX &&
            find_function(&child, entry, found, depth + 1))
            return true;
    }
    return false;
}

struct signature *signatures_find(struct signatures *signatures, u64 entry)
{
    Dwarf_Die unit, split, function;
    u8 kind = 0;
    for (Dwarf_CU *each = nullptr;
         signatures->dwarf &&
         dwarf_get_units(signatures->dwarf, each, &each, nullptr, &kind, &unit, &split) == 0;)
        if (dwarf_haspc(&unit, entry) > 0 && dwarf_srclang(&unit) != DW_LANG_Mips_Assembler &&
            find_function(kind == DW_UT_skeleton ? &split : &unit, entry, &function, 0))
            return read_signature(&function, entry, dwarf_srclang(&unit) == DW_LANG_Go);
    return nullptr;
}

u8 signature_strings(const struct signature *signature)
{
    if (!signature)
        return G_MAXUINT8;
    u8 strings = (signature->result.kind == VALUE_STRING) << ARGUMENTS;
    for (guint i = 0; i < signature->arguments->len; i++) {
        const struct value_type *argument =
            &g_array_index(signature->arguments, struct value_type, i);
        strings |= (argument->kind == VALUE_STRING) << argument->place;
    }
    return strings;
}
