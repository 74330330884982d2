// A Go program of a few kilobytes, which is damaged and never run.
package main

var sink [4]int

func innermost(n int) {
	sink[n&3] += n
}

func inlined(n int) {
	for i := 0; i < n; i++ {
		innermost(i)
	}
}

//go:nosplit
//go:noinline
func withAJumpTable(n int) int {
	switch n {
	case 0, 2, 4, 6, 10, 12:
		innermost(n)
	case 1, 5, 8, 11:
		return n * 3
	case 3, 7, 9:
		return n ^ 5
	}
	return sink[0]
}

//go:nosplit
func main() {
	inlined(withAJumpTable(sink[1]))
}
