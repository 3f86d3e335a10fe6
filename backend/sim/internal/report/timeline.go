package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/internal/cxx"
	"github.com/cutwin/cutwin/internal/rundir"
)

const (
	timelineHead = `{"version":1,"traceEvents":[`
	timelineTail = "\n]}\n"
	// maxTimelineBytes is about what Perfetto's page can load.
	maxTimelineBytes = 256 << 20
)

// Timeline writes Chrome's trace format, which Perfetto opens. A nil one does nothing.
type Timeline struct {
	file   *os.File // nil once it is closed or full
	log    func(string)
	size   int64 // without the tail
	now    int64
	rows   map[effect.Subject]*timelineRow
	arrows int
}

type timelineRow struct {
	Process int `json:"pid"`
	Thread  int `json:"tid"`
	name    string
}

type timelineEvent struct {
	Name     string `json:"name"`
	Category string `json:"cat,omitempty"`
	Phase    string `json:"ph"`
	Time     int64  `json:"ts"`
	Duration int64  `json:"dur,omitempty"`
	*timelineRow
	ID    int               `json:"id,omitempty"`
	Bind  string            `json:"bp,omitempty"`
	Scope string            `json:"s,omitempty"`
	Args  map[string]string `json:"args,omitempty"`
}

// OpenTimeline returns nil for an empty path. log hears why a timeline ends early.
func OpenTimeline(path string, run rundir.Dir, log func(string)) (*Timeline, error) {
	if path == "" {
		return nil, nil
	}
	file, err := run.CreateTimeline(path)
	if err != nil {
		return nil, apierr.Invalid("the timeline: %v", err)
	}
	if _, err = file.WriteAt([]byte(timelineHead+timelineTail), 0); err != nil {
		return nil, apierr.Invalid("the timeline: %v", errors.Join(err, file.Close()))
	}
	return &Timeline{file: file, log: log, size: int64(len(timelineHead)), rows: map[effect.Subject]*timelineRow{}}, nil
}

func (t *Timeline) active() bool { return t != nil && t.file != nil }

// The ticks that an operation's own work takes, and that lie between two events.
const workTicks, gapTicks = 20, 2

// tick returns a later moment. Real time would show only how fast the simulator is.
func (t *Timeline) tick(by int64) int64 {
	t.now += by
	return t.now
}

func (t *Timeline) write(e timelineEvent) {
	if !t.active() {
		return
	}
	data, err := json.Marshal(e)
	separator := ",\n"
	if t.size == int64(len(timelineHead)) {
		separator = "\n"
	}
	switch {
	case err != nil:
	case t.size > maxTimelineBytes:
		err = fmt.Errorf("it has reached %d MiB", maxTimelineBytes>>20)
	default:
		_, err = t.file.WriteAt([]byte(separator+string(data)+timelineTail), t.size)
		t.size += int64(len(separator) + len(data))
	}
	if err != nil {
		t.log("the timeline ends here: " + err.Error())
		t.Close()
	}
}

// Branch is an owner whose work lies in a row that others share.
type Branch interface{ Row() effect.Subject }

// firstThread keeps the numbers of rows clear of those of processes.
const firstThread = 1000

func (t *Timeline) row(a *effect.Actor) *timelineRow {
	owner := a.Owner
	if b, ok := owner.(Branch); ok {
		owner = b.Row()
	}
	row, name := t.rows[owner], owner.String()
	if row == nil {
		row = &timelineRow{Process: a.Context.Ordinal + 1, Thread: len(t.rows) + firstThread}
		t.rows[owner] = row
		t.write(timelineEvent{Name: "process_name", Phase: "M", timelineRow: row, Args: map[string]string{"name": a.Context.Device.String()}})
	}
	if row.name != name {
		row.name = name
		t.write(timelineEvent{Name: "thread_name", Phase: "M", timelineRow: row, Args: map[string]string{"name": name}})
	}
	return row
}

func rowOf(a *effect.Actor) *timelineRow {
	return &timelineRow{Process: a.Context.Ordinal + 1, Thread: a.Notes.Row}
}

// Begin notes that a has begun.
func (t *Timeline) Begin(a *effect.Actor) {
	if t.active() {
		n := a.Note()
		n.Row, n.Start = t.row(a).Thread, t.tick(gapTicks)
	}
}

// End writes a, which has ended.
func (t *Timeline) End(a *effect.Actor) {
	if !t.active() {
		return
	}
	n, name := a.Notes, a.Name
	if n.End = t.tick(workTicks); a.Kernel != nil {
		name = cxx.Signature(string(*a.Kernel))
	}
	t.write(timelineEvent{
		Name: name, Phase: "X", Time: n.Start, Duration: n.End - n.Start,
		timelineRow: rowOf(a), Args: map[string]string{"what": a.String()},
	})
}

// Arrow shows that from, which may be nil, has released to.
func (t *Timeline) Arrow(from, to *effect.Actor) {
	if !t.active() || from == nil || from.Notes == nil || from.Notes.Row == 0 || from.Notes.Row == to.Notes.Row {
		return
	}
	t.arrows++
	e := timelineEvent{Name: "releases", Category: "order", Phase: "s", ID: t.arrows, timelineRow: rowOf(from)}
	e.Time = max(from.Notes.Start, from.Notes.End-1)
	t.write(e)
	e.Phase, e.Bind, e.Time, e.timelineRow = "f", "e", t.tick(gapTicks), rowOf(to)
	t.write(e)
}

func (t *Timeline) finding(f *Finding) {
	if t.active() {
		t.write(timelineEvent{
			Name: string(f.Kind), Category: "finding", Phase: "i", Scope: "g", Time: t.tick(gapTicks),
			timelineRow: new(timelineRow), Args: map[string]string{"message": f.String()},
		})
	}
}

// Close ends the file.
func (t *Timeline) Close() {
	if t.active() {
		if err := t.file.Close(); err != nil {
			t.log("the timeline: " + err.Error())
		}
		t.file = nil
	}
}
