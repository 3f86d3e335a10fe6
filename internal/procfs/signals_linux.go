package procfs

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// signalGrace is how long a wait allows for a signal of which no timer tells.
const signalGrace = 5 * time.Second

// HandlerMayRun reports whether a signal's handler may yet make the store that these calls wait for.
func HandlerMayRun(calls map[int]Call) bool {
	status, err := os.ReadFile("/proc/self/status")
	var caught uint64
	if _, rest, _ := strings.Cut(string(status), "\nSigCgt:"); err == nil {
		_, err = fmt.Sscanf(rest, "%x", &caught)
	}
	if err != nil {
		return true
	}
	// These are how programs tell each other of events. The others stop or debug them.
	const firstRealTime = 34
	notices := ^(bit(firstRealTime) - 1) | bit(unix.SIGALRM) | bit(unix.SIGUSR1) | bit(unix.SIGUSR2) | bit(unix.SIGCHLD) | bit(unix.SIGIO)
	if caught&notices == 0 {
		return false
	}
	for _, c := range calls {
		if c.Number != 0 && c.Age < signalGrace {
			return true
		}
	}
	if timers, _ := os.ReadFile("/proc/self/timers"); len(timers) > 0 {
		return true
	}
	alarm, err := unix.Getitimer(unix.ItimerReal)
	return err != nil || caught&bit(unix.SIGALRM) != 0 && alarm.Value != unix.Timeval{}
}

func bit(s unix.Signal) uint64 { return 1 << (s - 1) }
