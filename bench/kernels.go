package main

import (
	"context"
	"errors"
	"math"
	"runtime"
	"time"

	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/bench/internal/numba"
	"github.com/cutwin/cutwin/bench/internal/opencl"
	"github.com/cutwin/cutwin/bench/internal/peer"
	"github.com/cutwin/cutwin/bench/internal/timing"
	"github.com/cutwin/cutwin/internal/corpus"
)

// The ways to run a workload, in the order of the table's columns.
const (
	goLoop = iota
	uncheckedOnOne
	uncheckedOnTwo
	checkedOnOne
	checkedOnTwo
	poclOnOne
	poclOnTwo
	numbaSimulator
	ways
)

const kernelCaption = "Each figure after the Go loop's is a time per element, as a multiple of that loop's. Numba's\n" +
	"simulator runs a reduced job, whose size is in the last column."

var kernelColumns = []string{
	"Kernel", "Elements", "Go loop, per element", "Checks off, 1 core", "Checks off, 2 cores", "Checks on, 1 core",
	"Checks on, 2 cores", "PoCL, 1 core", "PoCL, 2 cores", "Numba", "Numba's elements",
}

// kernelTimes is the nanoseconds per element of each way, or NaN.
type kernelTimes [ways]float64

func (t kernelTimes) cells() []string {
	cells := []string{duration(t[goLoop])}
	for _, ns := range t[goLoop+1:] {
		cells = append(cells, number(ns/t[goLoop]))
	}
	return cells
}

func geometricMean(all []kernelTimes) (mean kernelTimes) {
	for way := range mean {
		var logs float64
		for _, t := range all {
			logs += math.Log(t[way])
		}
		mean[way] = math.Exp(logs / float64(len(all)))
	}
	return mean
}

// coresOf returns how many cores a way may use.
func coresOf(way int) int {
	if way == uncheckedOnTwo || way == checkedOnTwo || way == poclOnTwo {
		return 2
	}
	return 1
}

// kernelPeers returns a device for each way whose peer is installed.
func (b *bench) kernelPeers() (devices map[int]corpus.Device, closeAll func() error, err error) {
	devices = map[int]corpus.Device{}
	var pocl *opencl.Device
	if err = peer.ErrMissing; b.pocl {
		for _, way := range []int{poclOnOne, poclOnTwo} {
			if pocl, err = opencl.Open(coresOf(way)); err != nil {
				break
			}
			devices[way] = pocl
		}
	}
	if err := b.found("PoCL", err, func() string { return pocl.Version }); err != nil {
		return nil, nil, err
	}
	python, err := numba.Start(b.python)
	if err := b.found("Numba", err, func() string { return python.Version }); err != nil || python == nil {
		return devices, func() error { return nil }, err
	}
	devices[numbaSimulator] = python
	return devices, python.Close, nil
}

func (b *bench) kernels() (err error) {
	peers, closePeers, err := b.kernelPeers()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, closePeers()) }()
	var all []kernelTimes
	for _, w := range corpus.Workloads() {
		err := simulate(func(unchecked *rig) {
			check(simulate(func(checked *rig) { all = append(all, b.kernel(w, unchecked, checked, peers)) }))
		}, sim.WithChecks())
		if err != nil {
			return err
		}
	}
	mean, none := geometricMean(all), math.NaN()
	b.perKernel = append(b.perKernel, append(append([]string{"**geometric mean**", absent}, mean.cells()...), absent))
	b.row("The eight kernels on one core, checks off", none, "a Go loop", none, mean[uncheckedOnOne]/mean[goLoop], timesAtMost(4))
	b.row("The eight kernels on one core, checks off, beside PoCL", none, "PoCL", none, mean[poclOnOne]/mean[uncheckedOnOne], speedAtLeast(1))
	b.row("The eight kernels on two cores, checks on", none, "one core", none, mean[checkedOnOne]/mean[checkedOnTwo], speedAtLeast(1.7))
	b.row("The eight kernels on two cores, checks off", none, "one core", none, mean[uncheckedOnOne]/mean[uncheckedOnTwo], speedAtLeast(1.7))
	b.row("The eight kernels on one core, checks on", none, "a Go loop", none, mean[checkedOnOne]/mean[goLoop], timesAtMost(16))
	return nil
}

// kernel measures one workload and adds its row. Each way has buffers of its own, so
// that each one's results are checked.
func (b *bench) kernel(w corpus.Workload, unchecked, checked *rig, peers map[int]corpus.Device) (times kernelTimes) {
	ptx, prepare := must(w.PTX(corpus.Optimized)), w.Prepare
	if b.tiny {
		prepare = w.PrepareSmall
	}
	var measured []int
	var jobs []*corpus.Job
	var sides []timing.Side
	for way := range ways {
		times[way] = math.NaN()
		dev := peers[way]
		switch way {
		case uncheckedOnOne, uncheckedOnTwo:
			dev = must(corpus.Load(context.Background(), unchecked.gpu, ptx))
		case checkedOnOne, checkedOnTwo:
			dev = must(corpus.Load(context.Background(), checked.gpu, ptx))
		}
		if dev != nil && way != numbaSimulator && coresOf(way) <= runtime.NumCPU() {
			job := must(prepare(dev))
			measured, jobs, sides = append(measured, way), append(jobs, job), append(sides, onCores(coresOf(way), job.Launch))
		}
	}
	scalar := onCores(1, func() error { jobs[0].Scalar(); return nil })
	ns := must(b.plan(10*time.Millisecond, 6*time.Second).Compare(append(sides, scalar)...))
	elements := jobs[0].Elements()
	for i, way := range append(measured, goLoop) {
		times[way] = ns[i] / float64(elements)
	}

	reduced := absent
	if dev := peers[numbaSimulator]; dev != nil {
		job := must(w.PrepareSmall(dev))
		times[numbaSimulator] = float64(must(timing.Of(job.Launch)(1))) / float64(job.Elements())
		jobs, reduced = append(jobs, job), count(job.Elements())
	}
	for _, job := range jobs {
		check(job.Check())
	}
	b.perKernel = append(b.perKernel, append(append([]string{w.Name + " (" + w.Kind + ")", count(elements)}, times.cells()...), reduced))
	return times
}

// onCores holds all Go code to some cores: the simulator's workers, and the collector too.
func onCores(cores int, job func() error) timing.Side {
	return func(n int) (time.Duration, error) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		return timing.Of(job)(n)
	}
}
