// With gopher.go, scenarios that go into C and come back.
package main

/*
void backInGo(int depth);

__attribute__((noinline)) static void spin_in_c(void)
{
	for (volatile int i = 0; i < 1000000; i++)
		continue;
}

__attribute__((noinline)) static void into_c(int depth)
{
	depth ? backInGo(depth) : spin_in_c();
	__asm__ volatile("");
}
*/
import "C"

//export backInGo
func backInGo(depth C.int) {
	middle()
	C.into_c(depth - 1)
}

func callsC() {
	for start := cpuTime(); busy(start); {
		C.into_c(2)
	}
}

func init() {
	scenarios["c"] = callsC
}
