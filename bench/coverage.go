package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/bench/internal/timing"
	"github.com/cutwin/cutwin/internal/corpus"
	"github.com/cutwin/cutwin/internal/lcov"
)

// withLines makes each instruction a line of source, which is the most that coverage can have to count.
func withLines(ptx []byte) (text []byte) {
	number := 0
	for line := range strings.Lines(string(ptx)) {
		if number++; strings.HasPrefix(line, "\t") && !strings.HasPrefix(line, "\t.") && strings.HasSuffix(line, ";\n") && !strings.HasPrefix(line, "\t)") {
			text = fmt.Appendf(text, "\t.loc 1 %d 0\n", number)
		}
		text = append(text, line...)
	}
	return append(text, ".file 1 \"kernel.cu\"\n"...)
}

// processorTime runs a job on one core. A busy machine moves the clock's time by more than the difference that is sought.
func processorTime(job func() error) timing.Side {
	used := func() time.Duration {
		var usage syscall.Rusage
		check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return func(n int) (time.Duration, error) {
		start := used()
		_, err := onCores(1, job)(n)
		return used() - start, err
	}
}

// coverage measures the kernel that it slows most, with the checks off, since they would hide its cost.
func (b *bench) coverage() error {
	dir, err := os.MkdirTemp("", "cutwin-bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	plan, worst := b.plan(10*time.Millisecond, 2*time.Second), []float64{0, 1}
	plan.Best = true
	for _, w := range corpus.Workloads() {
		path, prepare := filepath.Join(dir, w.Name), w.Prepare
		if b.tiny {
			prepare = w.PrepareSmall
		}
		job := func(r *rig) *corpus.Job {
			return must(prepare(must(corpus.Load(context.Background(), r.gpu, withLines(must(w.PTX(corpus.Optimized)))))))
		}
		err := simulate(func(plain *rig) {
			check(simulate(func(covered *rig) {
				on, off := job(covered), job(plain)
				if ns := must(plan.Compare(processorTime(on.Launch), processorTime(off.Launch))); ns[0]/ns[1] > worst[0]/worst[1] {
					worst = ns
				}
				check(errors.Join(on.Check(), off.Check()))
			}, sim.WithChecks(), sim.WithCoverage(path)))
		}, sim.WithChecks())
		if err != nil {
			return err
		}
		if covered, _ := must(lcov.ReadFile(path)).Lines(); covered == 0 {
			return fmt.Errorf("no line of %s was counted", w.Name)
		}
	}
	b.ratio("Coverage, on the kernel that it slows most", worst[0], "no coverage", worst[1], timesAtMost(1.2))
	return nil
}
