// What the tests of Go record and trace. The argument names a scenario.
package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"
)

var sink interface{}
var scenarios = map[string]func(){
	"plain": plain, "allocates": allocates, "grows": grows, "clock": clock, "signals": signals,
	"hashes": hashes, "callers": callers, "calls": calls, "recovers": recovers, "serves": serves,
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func busy(start time.Duration) bool {
	return cpuTime()-start < 500*time.Millisecond
}

// It has no frame, so frame pointers would skip its caller.
//
//go:noinline
func spin(count int) (sum int) {
	for i := 0; i < count; i++ {
		sum += i ^ sum
	}
	return
}

func inlined(count int) int {
	return spin(count) + 1
}

//go:noinline
func middle() int {
	return inlined(1000000) + 1
}

func plain() {
	for start := cpuTime(); busy(start); {
		middle()
	}
}

func allocates() {
	for start := cpuTime(); busy(start); {
		for i := 0; i < 100; i++ {
			sink = make([]*int, 5000+i)
		}
	}
}

//go:noinline
func recurse(depth int) int {
	if depth == 0 {
		return 0
	}
	return recurse(depth-1) + 1
}

// Each goroutine's stack starts small, and so has to move.
func inParallel(count int, work func()) {
	var group sync.WaitGroup
	for i := 0; i < count; i++ {
		group.Add(1)
		go func() {
			work()
			group.Done()
		}()
	}
	group.Wait()
}

func grows() {
	for start := cpuTime(); busy(start); {
		inParallel(4, func() { recurse(2000) })
	}
}

func clock() {
	for start := cpuTime(); busy(start); {
		for i := 0; i < 10000; i++ {
			time.Now()
		}
	}
}

func signals() {
	runtime.LockOSThread()
	pid, tid := syscall.Getpid(), syscall.Gettid()
	for start := cpuTime(); busy(start); {
		for i := 0; i < 100; i++ {
			syscall.Tgkill(pid, tid, syscall.SIGURG)
		}
	}
}

func hashes() {
	data := make([]byte, 1<<20)
	for start := cpuTime(); busy(start); {
		sha256.Sum256(data)
	}
}

// It prints its callers as the runtime has them.
//
//go:noinline
func witness() {
	var addresses [32]uintptr
	frames := runtime.CallersFrames(addresses[:runtime.Callers(2, addresses[:])])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		fmt.Printf("%s at %s:%d\n", frame.Function, frame.File, frame.Line)
	}
}

func inlinedWitness() {
	witness()
}

func callers() {
	inlinedWitness()
}

//go:noinline
func descend(depth int) int {
	if depth%100 == 0 {
		runtime.Gosched()
	}
	if depth == 1 {
		return 1
	}
	return descend(depth-1) + 1
}

//go:noinline
func greet(name string, count int, isLoud bool) string {
	if isLoud {
		return strings.Repeat(name, count)
	}
	return name
}

func calls() {
	inParallel(4, func() { descend(1000) })
	fmt.Println(greet("hello", 2, true))
}

//go:noinline
func panics() {
	panic("as planned")
}

//go:noinline
func survives() {
	defer func() { recover() }()
	panics()
}

func recovers() {
	survives()
	survives()
}

func serves() {
	fmt.Println("ready")
	for {
		middle()
	}
}

func main() {
	scenarios[os.Args[1]]()
}
