/* A plan: how to hook one object. The runner makes it (symbols/patching/assembly.py), and the agent only follows it.
 *
 * The file is a header, the hooks, the patch points, the fixups, the code and the text. Addresses are the object's own,
 * before its load address is added. Names are offsets into the text. */
#pragma once

#include <stdint.h>

enum { PLAN_VERSION = 4, EXIT_SHIFT = 4, THUNK_SIZE = 16 };

enum hook_kind {
    HOOK_FUNCTION,
    HOOK_PART, /* The rest of a function whose beginning was inlined. Entered from that function, it is no new call. */
    /* The others are imports. */
    HOOK_IMPORT,
    HOOK_RETURNS_TWICE, /* The import's return is hooked even if it is not counted: that is where a longjmp lands. */
    HOOK_VFORK,
    /* The next four kinds look at their return address, so it is left true, and they get calls but no time. */
    HOOK_SEES_CALLER,
    HOOK_BACKTRACE,
    HOOK_UNWIND_BACKTRACE,
    HOOK_SWAP_CONTEXT,
    /* Probes count no call, and only close the frames that have ended. See the architecture's patching/probes.py. */
    HOOK_AFTER_CALL, /* After a call. */
    HOOK_EXIT,       /* At a `ret`. */
    /* Before a `syscall` instruction that may be an exec. See the architecture's patching/exec_probes.py. */
    HOOK_EXEC,
};

/* How a call is seen to end. It is in a hook's kind, from bit EXIT_SHIFT up. */
enum exit {
    EXIT_BY_STUB,
    /* The others leave the return address true, for a job that reads its own stack. */
    EXIT_RETURNS,
    EXIT_MAY_JUMP, /* The function may end with a tail call. */
    EXIT_UNWINDS,  /* The function throws, or is a longjmp. */
    EXIT_AT_ONCE,  /* The function gets no time of its own. */
};

enum refusal { REFUSE_OBJECT = 1, REFUSE_JOB = 2 };

struct plan_header {
    uint32_t version;
    uint32_t refusal;        /* An `enum refusal`, or 0. A refused plan has only text: a note for the report. */
    uint32_t function_count; /* The first hooks are functions and their cold parts, in order of address. */
    uint32_t hook_count, point_count;
    uint32_t fixup_count; /* Each is the offset in the code of a 32-bit displacement that leads into the object. */
    uint32_t code_size, text_size;
    uint32_t has_stack_reader; /* A sanitizer or an unwinder is linked into the object. */
};

struct plan_hook {
    uint32_t address; /* Of the function, or of the import's slot. */
    uint32_t thunk;   /* In the code: room for the agent's way in, and then what carries on with the call. */
    uint16_t kind;
    uint16_t moves_call; /* One of the displaced instructions is a call. */
    uint32_t symbol;     /* An import's. */
    uint32_t procedure, module, file;
    int32_t line;
};

/* An instruction in the object to overwrite with `opcode` and the displacement of a hook's thunk. */
struct patch_point {
    uint32_t address;
    uint32_t hook;
    uint8_t opcode_size;
    uint8_t opcode[3];
    uint8_t original[7];
    int8_t lead; /* The patch lands this far before the thunk, where moved instructions run first, or past it if
                    negative. */
};

/* The plan for counting an object's system calls has only the header, and then `point_count` of `struct syscall_point`.
 */

enum { POINT_CODE_SIZE = 44, POINT_ORIGINAL_SIZE = 24, POINT_REFERENCES = 4 };

struct code_reference {
    uint16_t offset, base; /* In the code: of a 32-bit displacement, and of the byte that it counts from. */
    uint32_t target;
};

struct syscall_point {
    uint32_t address; /* Of the instructions that give way to a jump or a call. */
    uint32_t resume;  /* Where the program carries on, with the call's number in its register. */
    uint8_t opcode, displaced, code_size, reference_count;
    uint8_t original[POINT_ORIGINAL_SIZE];
    uint8_t code[POINT_CODE_SIZE]; /* Does what the displaced instructions did. */
    struct code_reference references[POINT_REFERENCES];
};
