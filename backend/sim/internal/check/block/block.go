// Package block judges what the threads of a launch do together: it finds races on shared memory, uses of shared
// memory that nothing wrote, and barriers that some threads miss, and hands global memory to package global.
//
// It knows a kernel only by the plain data of package effect, and changes nothing that the kernel does.
package block

import (
	"sync"

	"github.com/cutwin/cutwin/backend/sim/internal/check/causality"
	"github.com/cutwin/cutwin/backend/sim/internal/check/global"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
)

// launch is the sinks of one launch.
type launch struct {
	reporter
	once   sync.Once
	order  *causality.Launch
	global *global.Launch // nil if nothing is told of that
}

// New returns the sinks that look for some kinds of mistake in one launch.
// They may call report from several goroutines at once.
func New(kinds Kind, report func(Finding)) effect.BlockSinks {
	if kinds == 0 {
		return nil
	}
	return &launch{reporter: reporter{kinds: kinds, to: report}}
}

func (l *launch) Cluster(c *effect.Cluster) (shared effect.MemorySink, barriers effect.BarrierSink) {
	if l.kinds&Barrier != 0 {
		barriers = &barrierChecker{cluster: c, reporter: &l.reporter}
	}
	hasShared := l.kinds&(SharedRace|Uninitialized|RegisterRace) != 0 && len(c.Shared[0].Bytes) > c.Reserved
	if !hasShared && (l.kinds&GlobalRace == 0 || !c.Global) {
		return nil, barriers
	}
	l.once.Do(func() {
		if l.order = causality.NewLaunch(c.Grid, global.EpochBits(c), l.assume); c.Global {
			l.global = global.NewLaunch(c, l.order, func(r global.Race) { l.report(globalFinding(r)) })
		}
	})
	return newChecker(c, l, hasShared), barriers
}

func (l *launch) End() {
	if l.global == nil {
		return
	}
	if races := l.global.Disputes(); len(races) > 0 {
		all := Finding{Kind: Disputed}
		for _, r := range races {
			all.Races = append(all.Races, globalFinding(r))
		}
		l.to(all)
	}
	l.global.Recycle()
}

func globalFinding(r global.Race) Finding {
	access := func(s global.Side) *Access { return newAccess(r.Address, r.Size, s.Kind) }
	return Finding{
		Kind: GlobalRace, Link: r.Link,
		Location: r.Later.Location, Access: access(r.Later), Other: &r.Earlier.Location, OtherAccess: access(r.Earlier),
	}
}
