// The unwinder knows some of the runtime's routines by name, and studies how they move the stack
// pointer. These do only that.
#include "textflag.h"

#define LEAVE_AND_CALL MOVQ SP, DX; MOVQ 56(R14), SP; MOVQ DX, 8(SP); CALL AX; MOVQ 8(SP), SP

TEXT runtime·systemstack(SB), NOSPLIT, $0
	LEAVE_AND_CALL
	MOVQ 48(R14), BX
	MOVQ 192(BX), R14
	RET

TEXT runtime·morestack(SB), NOSPLIT, $0
	LEAVE_AND_CALL
	RET

TEXT runtime·mcall(SB), NOSPLIT, $0
	LEAVE_AND_CALL
	RET

TEXT runtime·asmcgocall(SB), NOSPLIT, $0
	LEAVE_AND_CALL
	RET

TEXT runtime·cgocallback(SB), NOSPLIT, $16
	LEAVE_AND_CALL
	RET

TEXT runtime·nanotime1(SB), NOSPLIT, $16
	LEAVE_AND_CALL
	RET

TEXT runtime·sigfwd(SB), NOSPLIT, $0
	ANDQ $-16, SP
	JEQ  done
	CALL AX
	RET
done:
	RET

TEXT runtime·clone(SB), NOSPLIT, $0
	SYSCALL
	LEAVE_AND_CALL
	RET

TEXT runtime·vfork(SB), NOSPLIT|NOFRAME, $0
	POPQ  R12
	SYSCALL
	PUSHQ R12
	RET

TEXT runtime·schedule(SB), NOSPLIT, $8
	CALL AX
	RET

TEXT runtime·asyncPreempt(SB), NOSPLIT, $8
	CALL AX
	RET

TEXT runtime·goexit(SB), NOSPLIT|TOPFRAME, $0
	CALL AX
	RET

TEXT runtime·sigtramp(SB), NOSPLIT|NOFRAME|TOPFRAME, $0
	PUSHQ BP
	MOVQ  SP, BP
again:
	CALL  AX
	JMP   again

TEXT crosscall2(SB), NOSPLIT, $48
	CALL AX
	RET

TEXT _entry(SB), NOSPLIT, $0
	CALL main·main(SB)
	CALL runtime·systemstack(SB)
	CALL runtime·morestack(SB)
	CALL runtime·mcall(SB)
	CALL runtime·asmcgocall(SB)
	CALL runtime·cgocallback(SB)
	CALL runtime·nanotime1(SB)
	CALL runtime·sigfwd(SB)
	CALL runtime·clone(SB)
	CALL runtime·vfork(SB)
	CALL runtime·schedule(SB)
	CALL runtime·asyncPreempt(SB)
	CALL runtime·goexit(SB)
	CALL runtime·sigtramp(SB)
	CALL crosscall2(SB)
	RET
