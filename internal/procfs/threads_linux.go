package procfs

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"strconv"
	"syscall"
	"time"
)

// Call is a driver call in progress. One numbered 0 stands for a thread of the
// library's Go runtime.
type Call struct {
	Name   string
	Number uint64
	Age    time.Duration
}

// settled is how long a call must have lasted to be taken for a wait.
const settled = time.Second

// MayAct reports whether the program could still make a call or a store, while one of
// its calls waits. inside returns the threads that are in the library, by id.
func MayAct(inside func() map[int]Call) bool {
	return mayAct(os.DirFS("/proc/self/task"), inside)
}

// The threads are read one by one, so one could wake another and then sleep unseen.
// If two looks agree, there was a moment between them at which all were blocked.
func mayAct(tasks fs.FS, inside func() map[int]Call) bool {
	first, ok := allBlocked(tasks, inside())
	if !ok {
		return true
	}
	second, ok := allBlocked(tasks, inside())
	return !ok || !maps.Equal(first, second)
}

// allBlocked returns, for each of the program's threads, a mark that changes if it moves on.
func allBlocked(tasks fs.FS, calls map[int]Call) (marks map[int]string, ok bool) {
	entries, err := fs.ReadDir(tasks, ".")
	if err != nil {
		return nil, false
	}
	marks = map[int]string{}
	young := 0
	for _, entry := range entries {
		tid, _ := strconv.Atoi(entry.Name())
		call, inside := calls[tid]
		switch {
		case !inside:
			if marks[tid], ok = parked(tasks, entry.Name()); !ok {
				return nil, false
			}
		case call.Number != 0:
			if compiles.MatchString(call.Name) && !inFutex(tasks, entry.Name()) {
				return nil, false
			}
			if marks[tid] = fmt.Sprint("call ", call.Number); call.Age < settled {
				young++
			}
		}
	}
	// A call that is the only one is the one that waits, however young.
	return marks, young == 0 || count(calls) == 1
}

func count(calls map[int]Call) (n int) {
	for _, c := range calls {
		if c.Number != 0 {
			n++
		}
	}
	return n
}

var (
	// compiles matches the calls that can take long with no work on a device.
	compiles = regexp.MustCompile(`^cu(ModuleLoad|LibraryLoad|Link)`)
	switches = regexp.MustCompile(`(?m)^voluntary_ctxt_switches:.*`)
	zombie   = regexp.MustCompile(`(?m)^State:\s*Z`)
)

// parked reports whether only another thread of the process can wake this one.
func parked(tasks fs.FS, task string) (mark string, ok bool) {
	// In this order, a thread that woke and slept again since the last look has a new count.
	wait, waitErr := futexOf(tasks, task)
	status, err := fs.ReadFile(tasks, task+"/status")
	if err != nil {
		return "", false
	}
	if zombie.Match(status) {
		return "ended", true
	}
	const (
		opWait, opWaitBitset = 0, 9
		private, realtime    = 128, 256
	)
	op := wait.op &^ (private | realtime)
	if waitErr != nil || op != opWait && op != opWaitBitset || wait.timeout != 0 {
		return "", false
	}
	// pthread_join's futex is not private, but is known by holding a thread's id.
	if _, err := fs.Stat(tasks, fmt.Sprint(uint32(wait.value))); wait.op&private == 0 && err != nil {
		return "", false
	}
	mark = string(switches.Find(status))
	return mark, mark != ""
}

// futex is the arguments of that system call.
type futex struct{ addr, op, value, timeout uint64 }

func inFutex(tasks fs.FS, task string) bool {
	_, err := futexOf(tasks, task)
	return err == nil
}

func futexOf(tasks fs.FS, task string) (f futex, err error) {
	line, err := fs.ReadFile(tasks, task+"/syscall")
	if err != nil {
		return f, err
	}
	var number int
	if _, err = fmt.Sscan(string(line), &number, &f.addr, &f.op, &f.value, &f.timeout); err == nil && number != syscall.SYS_FUTEX {
		err = errors.New("in another system call")
	}
	return f, err
}
