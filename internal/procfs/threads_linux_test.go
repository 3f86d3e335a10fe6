package procfs

import (
	"fmt"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
)

const asleep = "State:\tS (sleeping)\nvoluntary_ctxt_switches:\t7\nnonvoluntary_ctxt_switches:\t1\n"

func futexLine(op, value, timeout int) string {
	return fmt.Sprintf("%d 0x7f00 %#x %#x %#x 0x0 0xffffffff 0x7ffc 0x7fae\n", syscall.SYS_FUTEX, op, value, timeout)
}

// process has a waiting thread 100, the runtime's 101, and a thread 102 as given.
func process(line, status string) (fstest.MapFS, map[int]Call) {
	return fstest.MapFS{
		"100/syscall": {Data: []byte("running\n")},
		"101/syscall": {Data: []byte("running\n")},
		"102/syscall": {Data: []byte(line)},
		"102/status":  {Data: []byte(status)},
	}, map[int]Call{100: {"cuStreamSynchronize", 5, time.Minute}, 101: {}}
}

func TestWhoMayAct(t *testing.T) {
	for name, c := range map[string]struct {
		line, status string
		call         Call
		want         bool
	}{
		"running":                {line: "running\n", status: asleep, want: true},
		"reading":                {line: fmt.Sprint(syscall.SYS_READ, " 0x0 0x80 0x0 0x0 0x0 0x0 0x1 0x2\n"), status: asleep, want: true},
		"timed wait":             {line: futexLine(0x189, 0, 0x7ffc), status: asleep, want: true},
		"wait shared with forks": {line: futexLine(0x109, 0, 0), status: asleep, want: true},
		"waking another":         {line: futexLine(0x81, 1, 0), status: asleep, want: true},
		"no count of switches":   {line: futexLine(0x80, 2, 0), want: true},
		"mutex":                  {line: futexLine(0x80, 2, 0), status: asleep},
		"untimed condition":      {line: futexLine(0x189, 0, 0), status: asleep},
		"join":                   {line: futexLine(0x109, 100, 0), status: asleep},
		"main has ended":         {line: "-1 0x0 0x0\n", status: "State:\tZ (zombie)\n"},
		"polling":                {call: Call{"cuStreamQuery", 9, time.Millisecond}, want: true},
		"compiling":              {line: "running\n", call: Call{"cuModuleLoadData", 9, time.Minute}, want: true},
		"load that waits":        {line: futexLine(0x80, 0, 0), call: Call{"cuModuleLoadData", 9, time.Minute}},
		"waiting too":            {line: "running\n", call: Call{"cuCtxSynchronize", 9, time.Minute}},
	} {
		tasks, calls := process(c.line, c.status)
		if c.call.Number != 0 {
			calls[102] = c.call
		}
		assert.Equal(t, c.want, mayAct(tasks, func() map[int]Call { return calls }), name)
	}
}

func TestAThreadThatMovesBetweenTwoLooksMayAct(t *testing.T) {
	tasks, calls := process(futexLine(0x80, 2, 0), asleep)
	looks := 0
	assert.True(t, mayAct(tasks, func() map[int]Call {
		looks++
		tasks["102/status"].Data = fmt.Appendf(nil, "voluntary_ctxt_switches:\t%d\n", looks)
		return calls
	}))
}

func TestALoneCallWaitsHoweverYoung(t *testing.T) {
	tasks, calls := process(futexLine(0x109, 100, 0), asleep)
	calls[100] = Call{"cuStreamSynchronize", 5, 0}
	assert.False(t, mayAct(tasks, func() map[int]Call { return calls }))
}

func TestARunningThreadOfThisProcessMayAct(t *testing.T) {
	assert.True(t, MayAct(func() map[int]Call { return nil }))
}
