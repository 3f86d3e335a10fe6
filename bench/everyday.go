package main

import (
	"context"
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/bench/internal/everyday"
	"github.com/cutwin/cutwin/bench/internal/timing"
)

const everydayCaption = "The two figures after the C loop's are processor time on one core, as multiples of that loop's. The last is how\n" +
	"many times as fast two cores are as one, by the clock."

var everydayColumns = []string{"Kernel", "C loop", "Checks off", "Checks on", "Checks on, 2 cores"}

// ratios is one kernel's figures: its time beside its loop's with the checks off and on, and its gain from a second core.
type ratios [3]float64

func (r ratios) cells() []string { return []string{number(r[0]), number(r[1]), number(r[2])} }

func (b *bench) unseen() error {
	mean, worst, err := b.everyday(everyday.Unseen(), &b.perUnseen)
	if err != nil || len(b.perUnseen) == 0 {
		return err
	}
	none := math.NaN()
	b.row("Unseen kernels, checks off: geometric mean", none, "a C loop", none, mean[0], timesAtMost(1.5))
	b.row("Unseen kernels, checks off: worst", none, "a C loop", none, worst[0], timesAtMost(5))
	b.row("Unseen kernels, checks on: geometric mean", none, "a C loop", none, mean[1], timesAtMost(3))
	b.row("Unseen kernels, checks on: worst", none, "a C loop", none, worst[1], timesAtMost(10))
	b.row("Unseen kernels on two cores, checks on", none, "one core", none, mean[2], speedAtLeast(1.7))
	return nil
}

func (b *bench) tuned() error {
	_, _, err := b.everyday(everyday.Tuned(), &b.perTuned)
	return err
}

// everyday measures a set of kernels, and fills its table.
func (b *bench) everyday(set everyday.Set, rows *[][]string) (mean, worst ratios, err error) {
	kernels := slices.DeleteFunc(set.Kernels, func(k everyday.Kernel) bool { return !b.only.MatchString(k.Name) })
	if len(kernels) == 0 {
		return mean, worst, nil
	}
	mean, worst = ratios{1, 1, 1}, ratios{0, 0, math.Inf(1)}
	for _, k := range kernels {
		var loop float64
		var r ratios
		err := simulate(func(unchecked *rig) {
			check(simulate(func(checked *rig) { loop, r = b.beside(must(k.Prepare()), set.PTX, unchecked, checked) }))
		}, sim.WithChecks())
		if err != nil {
			return mean, worst, err
		}
		for i := range r {
			mean[i] *= math.Pow(r[i], 1/float64(len(kernels)))
		}
		worst = ratios{max(worst[0], r[0]), max(worst[1], r[1]), min(worst[2], r[2])}
		*rows = append(*rows, append([]string{k.Name + " (" + k.Kind + ")", duration(loop)}, r.cells()...))
		if k.Name == "bilinear" {
			b.ratio("A bilinear texture fetch, checks off", r[0]*loop/(256*256), "the same filter in C", loop/(256*256), timesAtMost(5))
		}
	}
	*rows = append(*rows, append([]string{"**geometric mean**", absent}, mean.cells()...), append([]string{"**worst**", absent}, worst.cells()...))
	return mean, worst, nil
}

// warm starts each sample with the job's memory in the caches, however few runs fill it.
func warm(job func() error) timing.Side {
	return func(n int) (time.Duration, error) {
		if _, err := onCores(1, job)(1); err != nil {
			return 0, err
		}
		return processorTime(job)(n)
	}
}

// beside returns the nanoseconds of a job's loop, and its kernel's figures.
func (b *bench) beside(job *everyday.Job, ptx []byte, unchecked, checked *rig) (loop float64, r ratios) {
	on := func(r *rig) func() error {
		return must(job.On(context.Background(), r.gpu, must(r.gpu.LoadModule(ptx))))
	}
	fast, careful := on(unchecked), on(checked)
	plan := b.plan(5*time.Millisecond, time.Second)
	if b.tiny { // each has run once, which is the test
		return math.NaN(), ratios{math.NaN(), math.NaN(), math.NaN()}
	}
	plan.Best = b.effort < 1 // a few samples have no steady median
	ns := must(plan.Compare(warm(job.Loop), warm(fast), warm(careful)))
	r = ratios{ns[1] / ns[0], ns[2] / ns[0], math.NaN()}
	if b.twoCores && runtime.NumCPU() > 1 {
		wall := must(plan.Compare(onCores(1, careful), onCores(2, careful)))
		r[2] = wall[0] / wall[1]
	}
	return ns[0], r
}
